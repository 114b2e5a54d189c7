import datasets
import lightning
import numpy as np
import pytest
import torch
import transformers
from accelerate.data_loader import prepare_data_loader
from torch import nn
from torch.utils.data import ChainDataset, DataLoader, Subset, TensorDataset

from labelsift import InputError
from labelsift.api.recorder import Recorder

pytestmark = pytest.mark.filterwarnings("ignore:::lightning", "ignore:.*pin_memory")
ROWS = 48
LABELS = torch.arange(ROWS) % 3


def margins(logits):
    own = logits.gather(1, LABELS[:, None])
    return (own[:, 0] - logits.scatter(1, LABELS[:, None], -torch.inf).amax(dim=1)).detach().numpy()


def assert_every_row_is_in_place(record, logits, epochs):
    """The model did not move, so each epoch must show each row's own margin."""
    run = record.trajectories()
    assert (run.rival >= 0).all()
    np.testing.assert_allclose(run.margin, margins(logits)[:, None].repeat(epochs, 1), atol=1e-3)


def test_a_numbered_loader_follows_a_split_through_workers():
    whole = TensorDataset(torch.arange(ROWS))
    loader = DataLoader(Subset(Subset(whole, range(8, 40)), [5, 1, 9]), 2, True, num_workers=1)
    batches = list(Recorder(LABELS).numbered(loader))
    assert all(torch.equal(indices, values) for indices, (values,) in batches)
    assert sorted(torch.cat([indices for indices, _ in batches]).tolist()) == [9, 13, 17]
    assert isinstance(loader.dataset, Subset)
    with pytest.raises(InputError, match="3 rows, but the recorder has 30 labels"):
        Recorder(LABELS[:30]).numbered(loader)
    with pytest.raises(InputError, match="Put the indices in your batches"):
        Recorder(LABELS).numbered(DataLoader(ChainDataset([])))


TOKENS = torch.randint(30, (ROWS, 4), generator=torch.Generator().manual_seed(0))
TEXTS = {"input_ids": TOKENS.tolist(), "label": LABELS.tolist(), "text": ["unused"] * ROWS}


def bert_trainer(folder, rows=None, kind=transformers.Trainer, rate=0.0, **options):
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1, "vocab_size": 30}
    still = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0, "initializer_range": 0.5}
    config = transformers.BertConfig(num_hidden_layers=1, num_labels=3, **sizes, **still)
    options = {"num_train_epochs": 3, "save_strategy": "no", "disable_tqdm": True} | options
    arguments = transformers.TrainingArguments(
        folder, per_device_train_batch_size=12, learning_rate=rate, use_cpu=True, **options
    )
    rows = rows or datasets.Dataset.from_dict(TEXTS)
    model = transformers.BertForSequenceClassification(config)
    return kind(model, arguments, train_dataset=rows, eval_dataset=rows)


class WeightedTrainer(transformers.Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        labels = inputs.pop("labels")
        outputs = model(**inputs)
        loss = nn.functional.cross_entropy(outputs.logits, labels, torch.tensor([1.0, 2, 3]))
        return (loss, outputs) if return_outputs else loss


@pytest.mark.parametrize(
    "options",
    [
        {"eval_strategy": "epoch", "gradient_accumulation_steps": 3},
        {"rows": list(datasets.Dataset.from_dict(TEXTS)), "kind": WeightedTrainer},
    ],
)
def test_a_transformers_trainer_is_recorded_with_its_data_set_unchanged(tmp_path, options):
    trainer = bert_trainer(tmp_path, **options)
    record = Recorder(datasets.Dataset.from_dict(TEXTS)["label"]).attach(trainer)
    trainer.train()
    assert_every_row_is_in_place(record, trainer.model(TOKENS).logits, 3)
    assert len(record.audit().p_wrong) == ROWS
    with pytest.raises(InputError, match="has a recorder already"):
        record.attach(trainer)


def test_a_transformers_trainer_resumes_and_learns_as_without_a_recorder(tmp_path):
    saving = {"rate": 0.02, "save_strategy": "steps", "save_steps": 2}
    first, plain = bert_trainer(tmp_path, **saving), bert_trainer(tmp_path, rate=0.02)
    whole = Recorder(LABELS).attach(first)
    first.train()
    plain.train()
    assert torch.equal(first.model.classifier.weight, plain.model.classifier.weight)
    # In the middle of an epoch, at its end, and the last one.
    for checkpoint in (str(tmp_path / "checkpoint-6"), str(tmp_path / "checkpoint-8"), True):
        again = bert_trainer(tmp_path, rate=0.02)
        resumed = Recorder(LABELS).attach(again)
        again.train(resume_from_checkpoint=checkpoint)
        for ours, theirs in zip(resumed.trajectories(), whole.trajectories(), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-5)


POINTS = torch.randn(ROWS, 5, generator=torch.Generator().manual_seed(0))


class Classifier(lightning.LightningModule):
    def __init__(self, style="loss"):
        super().__init__()
        torch.manual_seed(0)
        self.body, self.head, self.style = nn.Linear(5, 4), nn.Linear(4, 3), style

    def training_step(self, batch, batch_idx):
        points, labels = batch
        features = self.body(points)
        logits = self.head(features) if self.style == "loss" else 2 * self.head.forward(features)
        loss = nn.functional.cross_entropy(logits, labels)
        return {"loss": loss, "logits": logits} if self.style == "dict" else loss

    def validation_step(self, batch, batch_idx):
        self.head(-self.body(batch[0]))

    def configure_optimizers(self):
        assert self.trainer.estimated_stepping_batches  # which builds the loader early
        return torch.optim.SGD(self.parameters(), lr=0)


def fit(folder, model, checkpoint=None, shuffle=True, **options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = lightning.Trainer(
        accelerator="cpu", max_epochs=3, default_root_dir=folder, **quiet, **options
    )
    record, rows = Recorder(LABELS).attach(trainer), TensorDataset(POINTS, LABELS)
    trainer.fit(model, DataLoader(rows, 12, shuffle), DataLoader(rows, 24), ckpt_path=checkpoint)
    return record


@pytest.mark.parametrize(("style", "scale"), [("loss", 1), ("dict", 2)])
def test_a_lightning_module_is_recorded_unchanged_or_names_its_logits(tmp_path, style, scale):
    model = Classifier(style)
    record = fit(tmp_path, model, val_check_interval=0.5)
    assert not model.head._forward_hooks
    assert_every_row_is_in_place(record, scale * model.head(model.body(POINTS)), 3)


def test_logits_that_lightning_hides_are_asked_for(tmp_path):
    with pytest.raises(InputError, match="Return them from training_step"):
        fit(tmp_path, Classifier("hidden"))


@pytest.mark.parametrize(
    "when", [{"every_n_train_steps": 4}, {"every_n_epochs": 1, "save_on_train_epoch_end": False}]
)
def test_a_lightning_trainer_resumes(tmp_path, when):
    saver = lightning.pytorch.callbacks.ModelCheckpoint(tmp_path, "{step}", save_top_k=-1, **when)
    fit(tmp_path, Classifier(), callbacks=[saver])
    model = Classifier()
    record = fit(tmp_path, model, tmp_path / "step=8.ckpt")
    assert_every_row_is_in_place(record, model.head(model.body(POINTS)), 3)


def test_a_loader_is_numbered_before_accelerate_prepares_it():
    record, loader = Recorder(LABELS), DataLoader(TensorDataset(LABELS), 8)
    indices, (labels,) = next(iter(prepare_data_loader(record.numbered(loader))))
    assert torch.equal(LABELS[indices], labels)
    with pytest.raises(InputError, match="before accelerate"):
        record.numbered(prepare_data_loader(loader))


def test_a_loss_for_each_row_is_not_taken_for_the_logits(tmp_path):
    class Weighted(Classifier):
        def training_step(self, batch, batch_idx):
            return self.loss(self.head(self.body(batch[0])), torch.eye(3)[batch[1]]).mean()

    model = Weighted()
    model.loss = nn.BCEWithLogitsLoss(reduction="none")
    assert_every_row_is_in_place(fit(tmp_path, model), model.head(model.body(POINTS)), 3)
