import subprocess
import sys

import pytest
import torch

from rulesight.fuzzy.descent import descend


def start():
    return torch.nn.Parameter(torch.tensor([1.0, -2.0])), torch.nn.Parameter(torch.tensor(3.0))


def bowl(first, second, step):
    # The second parameter has a gradient only on every other step.
    return first.square().sum() + ((second - 1).square() if step % 2 else 0)


@pytest.mark.parametrize("decay", [False, True])
def test_follows_torch_adam(decay):
    ours, theirs = start(), start()
    groups = [(iter(ours[:1]), 0.1), (ours[1:], 0.02)]
    losses = descend(lambda step: bowl(*ours, step), groups, 20, decay=decay)

    adam = torch.optim.Adam([{"params": theirs[:1], "lr": 0.1}, {"params": theirs[1:], "lr": 0.02}])
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, 20)
    for step, loss in enumerate(losses):
        adam.zero_grad()
        expected = bowl(*theirs, step)
        expected.backward()
        adam.step()
        if decay:
            schedule.step()
        assert loss == pytest.approx(expected.item(), abs=1e-5)
    torch.testing.assert_close(ours, theirs)


def test_a_parameter_with_gaps_in_its_memory():
    table = torch.arange(1.0, 7.0).reshape(3, 2)
    column = table[:, 0].detach().requires_grad_()
    descend(lambda _: column.sum(), [([column], 0.5)], 1)
    torch.testing.assert_close(table, torch.tensor([[0.5, 2], [2.5, 4], [4.5, 6]]))


def test_stops_when_asked():
    first, _ = start()
    losses = descend(lambda _: first.sum(), [([first], 0.1)], 50, after_step=lambda n, _: n == 3)
    assert len(losses) == 4


def test_a_constant_loss_changes_nothing():
    first, _ = start()
    assert descend(lambda _: torch.tensor(0.5), [([first], 0.1), ([], 0.1)], 2) == [0.5, 0.5]
    assert first.tolist() == [1.0, -2.0]


def test_leaves_the_compiler_unimported():
    program = (
        "import sys, torch; from rulesight.fuzzy.descent import descend\n"
        "w = torch.ones(2, requires_grad=True); descend(lambda _: w.sum(), [([w], 0.1)], 2)\n"
        "assert w[0] < 1 and 'torch._dynamo' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
