"""A program written against any release keeps working."""

import shutil
import subprocess

import pytest

from tests.promises.programs import ROOT
from tests.promises.release import DESCRIPTORS, HERE, SURFACES, broken

RELEASES = sorted((HERE / "releases").iterdir())


def buf_breaking(tree, module, released):
    command = ["buf", "breaking", module, "--against", released]
    return subprocess.run(command, cwd=tree, capture_output=True, text=True)


@pytest.mark.parametrize("name", DESCRIPTORS)
@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_the_protos_keep_what_was_released(release, name):
    done = buf_breaking(ROOT, DESCRIPTORS[name], release / name)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", SURFACES)
def test_names_and_arguments_stay_as_they_were_released(name):
    current = set(SURFACES[name]())
    for release in RELEASES:
        found = broken((release / name).read_text().splitlines(), current)
        assert not found, "\n".join([f"promised by {release.name}:", *found])


def test_a_renamed_field_is_caught(tmp_path):
    shutil.copy(ROOT / "buf.yaml", tmp_path)
    for module in DESCRIPTORS.values():
        shutil.copytree(ROOT / module, tmp_path / module)
    file = tmp_path / "proto/earwitness/v1/recall.proto"
    file.write_text(file.read_text().replace("string asker", "string asked_by"))
    done = buf_breaking(tmp_path, "proto", RELEASES[0] / "api.binpb")
    assert done.returncode != 0
    assert 'changed name from "asker"' in done.stdout


def test_only_a_loss_or_a_new_demand_breaks_a_promise():
    released = ["ask", "ask --as VALUE", "ask needs argument 1"]
    assert not broken(released, ["ask", "ask --as VALUE", "ask --new", "new", "new needs --it"])
    assert broken(released, ["ask", "ask needs --new"]) == [
        "gone: ask --as VALUE",
        "new: ask needs --new",
    ]
