"""The methods by name. Each is a function of a `Run`, whose keywords are the method's options.

A phase that a paper gives in epochs is scaled to the run's length by `run.early` or `run.share`.
Network, optimiser and schedule are the run's, the same for all methods.
"""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from importlib import import_module

from labelsift.common.errors import InputError


@dataclass(frozen=True)
class Method:
    home: str | Callable[..., None]
    """The function, or "module.function" within this package, so that a listing needs no torch."""
    advice: str
    """When to choose it."""
    reads: tuple[str, ...] = ()
    """Which of the settings `selector` and `noise_rate` have an effect on it."""
    student: str | None = None
    """Under NTS each of its networks teaches a student of this method, not one of its own."""

    @property
    def function(self) -> Callable[..., None]:
        if callable(self.home):
            return self.home
        module, name = self.home.split(".")
        return getattr(import_module(f"{__name__}.{module}"), name)


_SELECTOR, _BOTH = ("selector",), ("selector", "noise_rate")
METHODS = {
    "ce": Method("ce.ce", "The baseline. It stops early, before it memorises the noise."),
    "gce": Method(
        "gce.gce", "As cheap as ce, for random noise. Slow with many classes.", _SELECTOR
    ),
    "dmi": Method("dmi.dmi", "Fine-tunes ce when a few classes are confused one way."),
    "coteaching": Method("coteaching.coteaching", "When you know the noise rate.", _BOTH),
    "sigua": Method("sigua.sigua", "Like coteaching with one network; it also unlearns.", _BOTH),
    "pencil": Method("pencil.pencil", "Learns corrected labels. For pairs of confused classes."),
    "jnpl": Method("jnpl.jnpl", "For very heavy noise, given long runs.", _SELECTOR),
    "moit": Method("moit.moit", "Judges labels by their neighbours. Needs long runs.", _SELECTOR),
    "moit+": Method("moit.moit_plus", "moit, then fine-tuning on the trusted rows.", _SELECTOR),
    "dividemix": Method(
        "dividemix.dividemix", "A strong choice for heavy random noise. Costly.", _SELECTOR, "ce"
    ),
    "elr": Method("elr.elr", "As cheap as ce, and needs no noise rate. Good on tables."),
    "elr+": Method("elr.elr_plus", "elr with two networks and mixup, for longer runs."),
    "unicon": Method("unicon.unicon", "For heavy noise on many images of even classes.", _SELECTOR),
    "sop": Method("sop.sop", "As cheap as ce. A good first try when time is short."),
    "sop+": Method("sop.sop_plus", "sop with strong augmentation, for long runs on images."),
    "pes": Method("pes.pes", "Stops early, then trains on the labels it agrees with.", _SELECTOR),
    "pes-semi": Method("pes.pes_semi", "pes that also learns from the other rows.", _SELECTOR),
    "cores": Method(
        "cores.cores", "For noise that depends on the input. Needs no rate.", _SELECTOR
    ),
    "cores-star": Method("cores.cores_star", "cores, then a semi-supervised network.", _SELECTOR),
    "promix": Method("promix.promix", "The best published on CIFAR-N. The costliest.", _SELECTOR),
    "mede": Method(
        "mede.mede", "A denoiser picks the labels to trust. A good first try.", ("noise_rate",)
    ),
}


def find_method(method: str | Method | Callable[..., None]) -> Method:
    if isinstance(method, Method):
        return method
    if callable(method):
        return Method(method, "", _BOTH)
    if found := METHODS.get(method.strip().lower()):
        return found
    near = "".join(f" Did you mean {name}?" for name in get_close_matches(method, METHODS, 1))
    raise InputError(f"There is no method {method!r}.{near} `labelsift methods` lists them.")
