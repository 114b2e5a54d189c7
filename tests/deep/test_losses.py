"""Each loss and selector against a naive version, and against values worked out by hand."""

import math

import numpy as np
import pytest
import torch
from sklearn.mixture import GaussianMixture

from labelsift.deep import losses, selectors

Z, LABEL, ROW = torch.tensor([[2.0, 1, 0]]), torch.tensor([1]), torch.tensor([0])
UNIFORM = torch.full((4,), 0.25)


@pytest.fixture
def batch():
    generator = torch.Generator().manual_seed(0)
    logits = (2 * torch.randn(24, 4, generator=generator)).requires_grad_()
    return logits, torch.arange(24) % 4, logits.softmax(dim=1)


def agree(ours, naive, logits):
    assert ours.item() == pytest.approx(naive.item(), abs=1e-5)
    slopes = (torch.autograd.grad(loss, logits, retain_graph=True)[0] for loss in (ours, naive))
    assert torch.allclose(*slopes, atol=1e-5)


def test_values_worked_out_by_hand():
    values = {
        1.407606: losses.cross_entropy(Z, LABEL),
        0.895260: losses.gce(Z, LABEL),
        0.384660: selectors.divergence(Z, LABEL),
        0.866813: losses.sharpen(Z.softmax(1))[0, 0],
        0.308994: losses.prior_penalty(Z.softmax(1), torch.full((3,), 1 / 3)),
        0.832396: losses.entropy(Z),
        0.908865: losses.ELR(1, 3)(Z, LABEL, ROW),
        0.366342: losses.jnpl_negative(Z, torch.tensor([[0]])),
        1.215819: losses.jnpl_positive(Z),
    }
    assert [value.item() for value in values.values()] == pytest.approx(list(values), abs=2e-6)


def test_gce_and_its_truncation(batch):
    logits, labels, p = batch
    own = [p[i, y] for i, y in enumerate(labels)]
    agree(losses.gce(logits, labels), sum((1 - q**0.7) / 0.7 for q in own) / 24, logits)
    mask = selectors.confidence(logits, labels, 0.5).mask
    naive = sum((1 - q**0.7) / 0.7 for q in own if q > 0.5) / 24
    agree(losses.gce(logits, labels, mask=mask), naive, logits)
    assert losses.gce(logits, labels, 1e-6).item() == pytest.approx(
        losses.cross_entropy(logits, labels).item(), rel=1e-4
    )


def test_dmi(batch):
    logits, labels, p = batch
    joint = torch.stack([p[labels == c].sum(dim=0) for c in range(4)])
    agree(losses.dmi(logits, labels), -(joint.det().abs() + 0.001).log(), logits)
    perfect, pairs = 50 * torch.eye(2)[[0, 0, 1, 1]], torch.tensor([0, 0, 1, 1])
    for sure in (perfect, perfect.flip(1)):
        assert losses.dmi(sure, pairs).item() == pytest.approx(-1.386544)


def test_dmi_learns_without_a_class_and_survives_a_singular_batch(batch):
    logits, labels, _ = batch
    assert torch.autograd.grad(losses.dmi(logits, labels % 3), logits)[0].abs().max() > 1e-3
    flat = torch.zeros(24, 4, requires_grad=True)
    assert not torch.autograd.grad(losses.dmi(flat, labels), flat)[0].any()


def test_cores(batch):
    logits, labels, p = batch
    prior, costs = torch.tensor([0.4, 0.3, 0.2, 0.1]), -(p + 1e-8).log()
    kept = [i for i, y in enumerate(labels) if costs[i, y] <= costs[i].mean()]
    naive = sum(costs[i, labels[i]] - 2 * (prior * costs[i]).sum() for i in kept) / len(kept)
    mask = selectors.below_mean_loss(logits, labels).mask
    agree(losses.cores(logits, labels, prior, 2, mask), naive, logits)


def test_jnpl(batch):
    logits, labels, p = batch
    others = torch.stack([(labels + 1) % 4, (labels + 2) % 4], dim=1)
    naive = -sum((1 - p[i, c]).item() * (1 - p[i, c]).log() for i in range(24) for c in others[i])
    agree(losses.jnpl_negative(logits, others), naive / 24, logits)
    (slope,) = torch.autograd.grad(losses.jnpl_positive(logits), logits)
    top = p.max(dim=1)
    assert torch.allclose(24 * slope[range(24), top.indices], top.values**16 - 1, atol=1e-5)


def test_consistency_and_an_empty_mask(batch):
    logits, labels, p = batch
    teacher = p.detach().flip(0)
    naive = (teacher * (teacher / p).log()).sum() / 24
    agree(losses.consistency(logits, logits.flip(0)), naive, logits)
    assert losses.cross_entropy(logits, labels, torch.zeros(24, dtype=bool)) == 0


def test_elr_on_a_second_visit(batch):
    logits, labels, p = batch
    elr, rows = losses.ELR(30, 4), torch.arange(24) + 3
    elr(logits.detach().flip(0), labels, rows)
    clamped = p.clamp(1e-4, 1 - 1e-4)
    shares = (clamped / clamped.sum(dim=1, keepdim=True)).detach()
    targets = 0.7 * 0.3 * shares.flip(0) + 0.3 * shares
    naive = -p[range(24), labels].log() + 3 * (1 - (targets * clamped).sum(dim=1)).log()
    agree(elr(logits, labels, rows), naive.mean(), logits)
    assert not elr.targets[:3].any()


def test_sop_steps_as_its_own_optimiser_would(batch):
    logits, labels, p = batch
    sop = losses.SOP(24, 4, 1, 2)
    sop.u.fill_(0.3), sop.v.fill_(0.2)
    u, v, given = (
        sop.u.clone().requires_grad_(),
        sop.v.clone().requires_grad_(),
        torch.eye(4)[labels],
    )
    added, removed = u**2 * given, v**2 * (1 - given)
    q = (p + added - removed.detach()).clamp(min=1e-4)
    q = (q / q.sum(dim=1, keepdim=True)).clamp(1e-4, 1)
    residue = torch.eye(4)[p.argmax(dim=1)] + added - removed - given
    naive = (-q[range(24), labels].log() + residue.square().sum(dim=1)).mean()
    agree(sop(logits, labels, torch.arange(24)), naive, logits)
    naive.backward()
    assert torch.allclose(sop.u, u - 24 / 128 * u.grad)
    assert torch.allclose(sop.v, v - 2 * 24 / 128 * v.grad)


def test_pencil_steps_its_labels(batch):
    logits, labels, p = batch
    pencil = losses.Pencil(labels, 4)
    own = (10 * torch.eye(4)[labels]).requires_grad_()
    soft = own.softmax(dim=1)
    naive = (p * (p / soft).log()).sum(dim=1) / 4 - 0.1 * (p * p.log()).sum(dim=1) / 4
    naive = (naive - 0.4 * soft.softmax(dim=1)[range(24), labels].log()).mean()
    agree(pencil(logits, labels, torch.arange(24)), naive, logits)
    naive.backward()
    assert torch.allclose(pencil.label_logits, own - 600 * 24 / 128 * own.grad, atol=1e-5)


def test_the_contrastive_losses(batch):
    points, labels, _ = batch
    unit = points / points.norm(dim=1, keepdim=True)

    def picks(i, j, temperature):
        rest = [k for k in range(24) if k != i]
        return (unit[rest] @ unit[i] / temperature).logsumexp(0) - unit[i] @ unit[j] / temperature

    naive = sum(picks(i, (i + 12) % 24, 0.05) for i in range(24)) / 24
    agree(losses.simclr(points[:12], points[12:]), naive, points)

    def drawn(i, c):
        return torch.stack(
            [picks(i, j, 0.1) for j in range(24) if j != i and labels[j] == c]
        ).mean()

    naive = sum(0.8 * drawn(i, y) + 0.2 * drawn(i, (y + 1) % 4) for i, y in enumerate(labels)) / 24
    targets = 0.8 * torch.eye(4)[labels] + 0.2 * torch.eye(4)[(labels + 1) % 4]
    agree(losses.supervised_contrast(points, targets, labels), naive, points)


def test_unfilled_memory_does_not_count(batch):
    points, labels, _ = batch
    targets, memory = torch.eye(4)[labels], points.detach().flip(0)
    padded = torch.cat([memory, torch.zeros(5, 4)]), torch.cat([labels, torch.full((5,), -1)])
    agree(
        losses.supervised_contrast(points, targets, padded[1], padded[0]),
        losses.supervised_contrast(points, targets, labels, memory),
        points,
    )


def test_half_precision_logits_give_float32_losses(batch):
    logits, labels, _ = batch
    for loss in (losses.cross_entropy, losses.gce, losses.dmi):
        value = loss(logits.bfloat16(), labels)
        assert value.dtype == torch.float32
        assert value.item() == pytest.approx(loss(logits, labels).item(), abs=0.05)


def test_small_loss_overall_and_by_class(batch):
    logits, labels, p = batch
    order = (-p[range(24), labels]).argsort().tolist()
    assert set(selectors.small_loss(logits, labels, 0.3).mask.nonzero()[:, 0].tolist()) == set(
        order[:7]
    )
    assert selectors.small_loss(logits, labels, 0).mask.sum() == 1
    wanted = {row for c in range(4) for row in [i for i in order if labels[i] == c][:2]}
    assert (
        set(selectors.small_loss(logits, labels, 0.3, UNIFORM).mask.nonzero()[:, 0].tolist())
        == wanted
    )


@pytest.mark.parametrize("share", [0.4, 0.8, 0.95])
def test_a_given_share_spares_a_small_class(share, monkeypatch):
    labels, wrong = (torch.arange(100) >= 90).long(), np.r_[np.linspace(0, 0.2, 90), [0.3] * 10]
    monkeypatch.setattr("labelsift.denoiser.trajectory_model.p_wrong", lambda *_: wrong)
    mask = selectors.meta(None, labels, share).mask
    assert mask.sum() == round(100 * share) and mask[90:].float().mean() >= 0.7 * share


def test_jsd(batch):
    logits, labels, p = batch
    given = torch.eye(4)[labels]
    middle = (p + given) / 2
    naive = (torch.xlogy(p, p / middle) + torch.xlogy(given, given / middle)).sum(dim=1) / 2
    split = selectors.jsd(logits, labels, UNIFORM)
    assert torch.allclose(split.weight, torch.where(naive < 0.5, 1, 1 - naive), atol=1e-6)
    quota = math.floor((naive < naive.mean()).sum() / 4)
    for c in range(4):
        ranked = split.mask[labels == c][naive[labels == c].argsort()]
        assert ranked.tolist() == [True] * quota + [False] * (6 - quota)


def test_gmm_matches_scikit_learn_and_keeps_equal_losses():
    rng = np.random.default_rng(0)
    costs = np.r_[rng.gamma(2, 0.2, 600), rng.normal(3, 0.6, 400)].clip(0.01)
    logits = torch.tensor(np.c_[-costs, np.log1p(-np.exp(-costs))])
    labels, scaled = torch.zeros(1000).long(), ((costs - costs.min()) / np.ptp(costs))[:, None]
    mixture = GaussianMixture(2, max_iter=10, tol=1e-2, reg_covar=5e-4, random_state=0).fit(scaled)
    theirs = mixture.predict_proba(scaled)[:, mixture.means_.argmin()]
    assert np.abs(selectors.gmm(logits, labels).weight.numpy() - theirs).max() < 0.02
    assert selectors.gmm(torch.zeros(5, 2), labels[:5]).mask.all()


def test_neighbours_outvote_wrong_labels():
    truth = torch.arange(200) % 4
    points = torch.eye(4)[truth] + 0.1 * torch.randn(
        200, 4, generator=torch.Generator().manual_seed(0)
    )
    labels = torch.where(torch.arange(200) < 40, (truth + 1) % 4, truth)
    assert torch.equal(selectors.neighbour_vote(points, labels, UNIFORM, 20).mask, labels == truth)
