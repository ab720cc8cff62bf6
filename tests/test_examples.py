import json
import subprocess
import sys

import numpy as np
import pytest

from examples import custom_predicates, distributed, few_labels, six_colours


def test_a_wrong_threshold_and_a_random_network_are_learned():
    models = custom_predicates.main()
    assert "color(O1,red), high(O1)." in models["High"].program
    assert "special(O1)" in models["Special"].program
    assert min(model.summary.accuracy["test"] for model in models.values()) >= 0.98


def test_axioms_and_unlabelled_scenes_beat_the_labels_alone(tmp_path):
    alone, with_axioms = map(np.mean, few_labels.main(tmp_path, seeds=2).values())
    assert with_axioms > max(alone + 0.05, 0.9)
    assert (tmp_path / "few_labels.png").exists()


def test_two_ranks_learn_what_one_does():
    launch = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = [sys.executable, *launch, "--nproc-per-node=2", distributed.__file__]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    two = json.loads(done.stdout)
    one = distributed.train()
    assert one["weights"][-1] > 0.99 and one["radius"] == pytest.approx(0.22, abs=0.02)
    assert [two["radius"], *two["weights"]] == pytest.approx(
        [one["radius"], *one["weights"]], abs=1e-4
    )


@pytest.mark.filterwarnings("ignore::rulesight.RulesightWarning")
def test_an_own_detector_brings_its_own_vocabulary(tmp_path):
    model, _ = six_colours.main(tmp_path, steps=10, figures=20, allow_unfamiliar=True)
    schema = model.reasoner.grounding.schema
    assert {one.name: {*one.values} for one in schema.attributes} == {
        name: {*values} for name, values in six_colours.VOCABULARY.items()
    }
