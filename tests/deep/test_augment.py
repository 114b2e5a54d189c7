import colorsys

import numpy as np
import pytest
import torch
from PIL import Image, ImageEnhance, ImageOps

from labelsift.common.errors import InputError
from labelsift.deep.augment import LEVELS, augment, colours, fmix_mask, geometry, jitter
from labelsift.deep.augment.batches import SKIP, apply_each
from labelsift.deep.augment.policies import autoaugment, distort_colours, randaugment

GREY = (128, 128, 128)
FACTORS = [0.1, 0.7, 1.0, 1.9]


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def noise(count, height=24, width=32, low=0, high=256):
    return torch.randint(low, high, (count, 3, height, width), generator=seeded()).byte()


def affine(picture, *matrix):
    return picture.transform(picture.size, Image.Transform.AFFINE, matrix, fillcolor=GREY)


def differences(operation, reference, amounts):
    """Four unlike images, each at each amount, in one batch."""
    images = torch.cat([noise(1), noise(1, low=60, high=140), noise(1, high=3), noise(1)])
    images[3, 0] = 77
    images, amounts = images.repeat_interleave(len(amounts), 0), amounts * 4
    ours = operation(images, torch.tensor(amounts).float().view(-1, 1, 1, 1))
    pictures = [Image.fromarray(image.permute(1, 2, 0).numpy()) for image in images]
    theirs = np.stack([reference(*pair) for pair in zip(pictures, amounts, strict=True)])
    assert ours.dtype == torch.uint8
    return np.abs(ours.permute(0, 2, 3, 1).numpy().astype(int) - theirs)


@pytest.mark.parametrize(
    ("operation", "reference", "amounts", "tolerance"),
    [
        (colours.invert, lambda p, _: ImageOps.invert(p), [0], 0),
        (colours.equalize, lambda p, _: ImageOps.equalize(p), [0], 0),
        (colours.autocontrast, lambda p, _: ImageOps.autocontrast(p), [0], 1),
        (colours.posterize, ImageOps.posterize, [4, 5, 8], 0),
        (colours.solarize, ImageOps.solarize, [0, 100, 113.8, 256], 0),
        (colours.brightness, lambda p, f: ImageEnhance.Brightness(p).enhance(f), FACTORS, 1),
        (colours.colour, lambda p, f: ImageEnhance.Color(p).enhance(f), FACTORS, 1),
        (colours.contrast, lambda p, f: ImageEnhance.Contrast(p).enhance(f), FACTORS, 1),
        (colours.sharpness, lambda p, f: ImageEnhance.Sharpness(p).enhance(f), FACTORS, 1),
    ],
)
def test_colour_operations_match_pillow(operation, reference, amounts, tolerance):
    found = differences(operation, reference, amounts)
    assert found.max() <= tolerance
    # Some releases of Pillow round a blend, and others cut it off as we do.
    assert found.mean() < (0.5 if amounts is FACTORS else 0.05)


@pytest.mark.parametrize(
    ("operation", "reference", "amounts"),
    [
        (geometry.shear_x, lambda p, a: affine(p, 1, a, 0, 0, 1, 0), [-0.3, 0, 0.17]),
        (geometry.shear_y, lambda p, a: affine(p, 1, 0, 0, a, 1, 0), [-0.3, 0, 0.17]),
        (geometry.translate_x, lambda p, a: affine(p, 1, 0, a * p.width, 0, 1, 0), [-0.453, 0.1]),
        (geometry.translate_y, lambda p, a: affine(p, 1, 0, 0, 0, 1, a * p.height), [-0.453, 0.1]),
        (geometry.rotate, lambda p, a: p.rotate(a, fillcolor=GREY), [-30, 0, 6.7]),
    ],
)
def test_geometric_operations_match_pillow(operation, reference, amounts):
    # Pillow's fixed-point arithmetic may settle a tie between two pixels the other way.
    assert (differences(operation, reference, amounts) > 0).mean() < 0.002


def test_hue_matches_the_standard_library():
    def turned(picture, turn):
        wheel = (colorsys.rgb_to_hsv(*pixel) for pixel in np.reshape(picture, (-1, 3)).tolist())
        pixels = [colorsys.hsv_to_rgb((h + turn) % 1, s, v) for h, s, v in wheel]
        return np.reshape(pixels, (picture.height, picture.width, 3))

    assert differences(colours.hue, turned, [-0.1, 0, 0.04]).max() < 0.51


def test_each_image_gets_its_own_operation_and_amount():
    images = torch.full((5, 3, 2, 2), 10, dtype=torch.uint8)
    operations = [colours.brightness, colours.equalize, colours.invert]
    views = apply_each(images, operations, torch.tensor([2, 0, SKIP, 0, 2]), torch.arange(1.0, 6))
    assert views[:, 0, 0, 0].tolist() == [245, 20, 10, 40, 245]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("shape", [(64, 16, 16), (9, 17, 40), (3, 200, 200)])
def test_levels_keep_the_form_follow_the_seed_and_leave_all_else_alone(level, shape):
    images, state = noise(*shape), torch.get_rng_state()
    last = images.contiguous(memory_format=torch.channels_last)
    views, last_views = augment(images, level, seeded()), augment(last, level, seeded())
    assert (views.shape, views.dtype) == (images.shape, torch.uint8)
    assert last_views.stride() == last.stride() and torch.equal(views, last_views)
    assert torch.equal(views, augment(images, level, seeded(1))) == (level == "none")
    assert torch.equal(images, noise(*shape)) and torch.equal(last, images)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("level", LEVELS)
def test_batches_of_one_and_of_none(level):
    for count in (0, 1):
        assert augment(noise(count), level, seeded()).shape == (count, 3, 24, 32)
        assert jitter(torch.ones(count, 4), level, seeded()).shape == (count, 4)


@pytest.mark.parametrize("level", LEVELS)
def test_nothing_is_read_back_from_the_device(level):
    """The meta device holds no values, so whatever would wait for a GPU fails on it."""
    assert augment(noise(256, 8, 8).to("meta"), level, seeded()).is_meta
    assert jitter(torch.empty(8, 4, device="meta"), level, seeded()).is_meta


def test_weak_gives_every_padded_crop_and_its_mirror_and_nothing_else():
    image = noise(1, 16, 16)
    padded = np.pad(image[0], [(0, 0), (2, 2), (2, 2)])
    crops = [padded[:, y : y + 16, x : x + 16] for y in range(5) for x in range(5)]
    expected = {view.tobytes() for crop in crops for view in (crop, crop[..., ::-1])}
    views = augment(image.expand(3000, -1, -1, -1), "weak", seeded())
    assert {view.tobytes() for view in views.numpy()} == expected


def test_strong_is_autoaugment_with_a_black_square_of_half_the_side():
    images = noise(300, 16, 16)
    strong, whole = (augment(images, level, seeded()) for level in ("strong", "autoaugment"))
    assert not strong[strong != whole].any()
    covered = geometry.cutout(torch.ones_like(images), 0.5, 0, seeded())[:, 0] == 0
    heights, widths = covered.any(2).sum(1), covered.any(1).sum(1)
    assert torch.equal(covered.sum((1, 2)), heights * widths)
    assert set(heights.tolist()) == set(widths.tolist()) == {4, 5, 6, 7, 8}


def test_autoaugment_follows_its_table():
    """A flat dark image shows which sub-policies invert it, and how far brightness goes."""
    views = autoaugment(torch.full((20_000, 3, 4, 4), 20, dtype=torch.uint8), seeded())
    values = views[:, 0, 2, 2]
    assert (values == 235).float().mean() == pytest.approx((0.1 + 0.1) / 25, rel=0.25)
    for level_seven in (5, 6), (33, 34):
        share = torch.isin(values, torch.tensor(level_seven)).float().mean()
        assert share == pytest.approx(0.6 / 25 / 2, rel=0.25)


def test_simclr_crops_lie_inside_the_image_and_a_fifth_of_the_views_are_grey():
    ramp = (torch.arange(32) * 8).byte().expand(500, 3, 32, 32).clone()
    ramp[:, 1] = ramp[:, 0].mT
    views = geometry.resized_crop_and_flip(ramp, seeded()).float()
    widths = (views[:, 0, 0, -1] - views[:, 0, 0, 0]) / 248
    heights = (views[:, 1, -1, 0] - views[:, 1, 0, 0]) / 248
    areas, aspects = widths.abs() * heights, widths.abs() / heights
    assert 0.07 < areas.min() < 0.1 and areas.max() > 0.9
    assert 0.72 < aspects.min() < 0.8 and 1.25 < aspects.max() < 1.38
    assert (widths < 0).float().mean() == pytest.approx(0.5, abs=0.07)

    images = noise(2000, 4, 4)
    views = distort_colours(images, seeded())
    assert (views == views[:, :1]).flatten(1).all(1).float().mean() == pytest.approx(0.2, abs=0.03)
    assert (views == images).flatten(1).all(1).float().mean() == pytest.approx(0.16, abs=0.03)


def test_randaugment_draws_three_of_fourteen_operations():
    views = randaugment(torch.full((5000, 3, 1, 1), 200, dtype=torch.uint8), seeded())
    unchanged = (views[:, 0] == 200).float().mean()
    # One pixel is changed only by brightness, posterizing to 4 bits, and solarizing up to 200.
    assert unchanged == pytest.approx((1 - (1 + 1 / 5 + 200 / 256) / 14) ** 3, abs=0.03)


@pytest.mark.parametrize("share", [0, 0.3, 0.5, 1])
def test_fmix_masks_are_smooth_and_cover_their_share(share):
    mask = fmix_mask(32, 21, share, seeded())
    assert mask.shape == (32, 21) and mask.dtype == torch.float32
    assert ((mask == 0) | (mask == 1)).all() and mask.sum() == round(share * 32 * 21)
    assert mask.diff(dim=0).abs().mean() < 0.12 and mask.diff(dim=1).abs().mean() < 0.12
    assert torch.equal(mask, fmix_mask(32, 21, share, seeded()))
    assert torch.equal(mask, fmix_mask(32, 21, share, seeded(1))) == (share in (0, 1))


@pytest.mark.parametrize("count", [2, 50])
def test_jitter_swaps_cells_within_their_column(count):
    width = 5000 // count
    rows = 1e-3 * torch.arange(count).double()[:, None] / count + torch.arange(width)
    assert torch.equal(jitter(rows, "none", seeded()), rows)
    views = jitter(rows, "strong", seeded())
    assert torch.equal(views, jitter(rows, "randaugment", seeded()))
    assert (views.round() == torch.arange(width)).all()
    swapped = (views - jitter(rows, "weak", seeded())).abs() > 0
    assert swapped.float().mean() == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize(("width", "spread"), [(4, 0.08), (100, 0.4), (1000, 0.8)])
def test_wider_rows_get_more_noise_and_constant_columns_none(width, spread):
    rows = torch.cat([torch.randn(500, width, generator=seeded()), torch.ones(500, 1)], dim=1)
    noise = jitter(rows, "weak", torch.Generator().manual_seed(1)) - rows
    assert noise[:, :-1].std() == pytest.approx(spread, rel=0.1)
    assert not noise[:, -1].any()


def test_refusals():
    with pytest.raises(InputError, match="none, weak, strong"):
        jitter(torch.ones(2, 2), "heavy", seeded())
    for images in (noise(2).float(), noise(2).permute(0, 2, 3, 1)):
        with pytest.raises(InputError, match="Give uint8 images of shape"):
            augment(images, "weak", seeded())
