import pytest
import torch

from rulesight.fuzzy.aggregators import maximum, minimum, p_mean, p_mean_error, satisfaction

CASES = [
    (lambda *a: p_mean(a[0], 3, *a[1:]), lambda row: (row**3).mean() ** (1 / 3), 0),
    (lambda *a: p_mean_error(a[0], 2, *a[1:]), lambda row: 1 - ((1 - row) ** 2).mean() ** 0.5, 1),
    (maximum, torch.max, 0),
    (minimum, torch.min, 1),
]


@pytest.mark.parametrize(("aggregate", "naive", "of_nothing"), CASES)
def test_a_mask_is_a_selection(aggregate, naive, of_nothing):
    generator = torch.Generator().manual_seed(0)
    mask = torch.rand(30, 3, generator=generator) < 0.5
    values = torch.rand(30, 3, generator=generator).where(mask, torch.nan).requires_grad_()
    found = aggregate(values, 1, mask)
    expected = torch.stack(
        [
            naive(v[m]) if m.any() else torch.tensor(float(of_nothing))
            for v, m in zip(values, mask, strict=True)
        ]
    )
    assert not mask.any(1).all()
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(t.sum(), values) for t in (found, expected)))
    assert aggregate(torch.empty(2, 0), 1).tolist() == [of_nothing] * 2


@pytest.mark.parametrize("aggregate", [p_mean, p_mean_error])
@pytest.mark.parametrize("crisp", [0.0, 1.0])
def test_crisp_values_are_exact_with_finite_gradients(aggregate, crisp):
    values = torch.full((3,), crisp, requires_grad=True)
    result = aggregate(values, 2)
    assert result == crisp and torch.autograd.grad(result, values)[0].isfinite().all()


def test_a_weight_counts_an_axiom_several_times():
    weighted = satisfaction(torch.tensor([0.2, 0.9]), torch.tensor([2.0, 1.0]))
    assert weighted == pytest.approx(satisfaction(torch.tensor([0.2, 0.2, 0.9])))
