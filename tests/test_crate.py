"""The tiny study as an RO-Crate, read back with the rocrate package."""

import getpass
import re
import shutil
import socket
import zipfile

import pytest
from rocrate.rocrate import ROCrate

from boltzdyn.errors import BoltzdynError
from boltzdyn.provenance.crate import export
from boltzdyn.provenance.records import file_hash
from boltzdyn.provenance.verify import verify

JOBS = 19


@pytest.fixture(scope="module")
def folder(finished, tmp_path_factory):
    out = tmp_path_factory.mktemp("crates") / "tiny"
    finished.boltzdyn("export", "results/tiny", "--out", out)
    return out


@pytest.fixture
def published(finished, tmp_path):
    return shutil.copytree(finished.root / "results/tiny", tmp_path / "results/published/tiny")


def sources(crate, entity):
    """The names of the jobs that led to a file, by the crate's links alone."""
    (job,) = (job for job in crate.root_dataset["mentions"][1:] if entity in job["result"])
    return {job["name"]}.union(*(sources(crate, used) for used in job.get("object", [])))


def assert_traces_to_the_raw_data(crate):
    assert sources(crate, crate.get("results/tiny/table1.csv")) == {
        *("table1", "collect", "evaluate", "train"),
        *("standardise", "statistics", "downscale", "generate"),
    }


def test_it_has_what_the_profile_requires(folder):
    crate = ROCrate(folder)
    root, workflow = crate.root_dataset, crate.mainEntity
    profiles = {profile.id: profile.type for profile in root["conformsTo"]}
    assert profiles["https://w3id.org/ro/wfrun/workflow/0.5"] == "CreativeWork"
    assert all(root[name] for name in ("name", "description", "datePublished", "license"))
    assert set(workflow.type) == {"File", "SoftwareSourceCode", "ComputationalWorkflow"}
    assert workflow["programmingLanguage"]["name"] == "Snakemake"

    run, *jobs = root["mentions"]
    assert (run.type, run["instrument"], len(jobs)) == ("CreateAction", workflow, JOBS)
    assert run["object"][0]["exampleOfWork"] in workflow["input"]
    assert crate.get("results/tiny/figure2.png") in run["result"]
    assert {file["exampleOfWork"]["additionalType"] for file in run["result"]} == {"File"}
    for job in jobs:
        assert job["instrument"].type == "SoftwareApplication"
        assert run["startTime"] <= job["startTime"] <= job["endTime"] <= run["endTime"]
    assert_traces_to_the_raw_data(crate)


def test_it_lists_every_file_with_its_hash(folder):
    listed = {file.id: file.get("sha256") for file in ROCrate(folder).data_entities}
    paths = (path for path in folder.rglob("*") if path.is_file())
    present = {str(path.relative_to(folder)): file_hash(path) for path in paths}
    del present["ro-crate-metadata.json"]
    assert listed == present | {"Snakefile": None}


def test_it_verifies_and_its_workflow_plans_the_same_runs(finished, folder, tmp_path):
    findings = verify(folder / "results/tiny")
    assert (findings.problems, findings.absent) == ([], None)
    copy = shutil.copytree(folder, tmp_path / "copy")
    said = finished.python("-m", "snakemake", "--dry-run", "-s", copy / "Snakefile", "-d", copy)
    pending = set(re.findall(r"rule (\w+):", said))
    assert pending == {"collect", "draw_figure2", "draw_table1", "all"}


def test_it_names_no_user_host_or_absolute_path(folder):
    text = (folder / "ro-crate-metadata.json").read_text()
    assert not re.search(r"""["' =]/\w|file:""", text)
    assert not {getpass.getuser(), socket.gethostname()} & set(re.findall(r"[\w.-]+", text))


def test_a_published_study_exports_without_its_store(finished, published, tmp_path):
    export(published, tmp_path / "tiny.zip")
    crate = ROCrate(tmp_path / "tiny.zip")
    assert_traces_to_the_raw_data(crate)
    model = finished.stored("model.npz")[0]
    assert crate.get(f"#{model.relative_to(finished.root)}")["sha256"] == file_hash(model)

    with zipfile.ZipFile(tmp_path / "tiny.zip") as archive:
        archive.extractall(tmp_path / "unpacked")
    findings = verify(tmp_path / "unpacked/results/tiny")
    assert findings.problems == []
    assert "3 model.npz" in findings.absent


def test_a_study_that_does_not_verify_is_refused(published, tmp_path):
    (published / "table1.csv").write_text("better numbers")
    with pytest.raises(BoltzdynError, match=r"changed: .*table1\.csv"):
        export(published, tmp_path / "crate")
    assert not (tmp_path / "crate").exists()


def test_a_wrong_place_is_refused(finished, published, tmp_path):
    (tmp_path / "taken.zip").write_text("mine")
    for study, out, message in [
        (published, tmp_path / "taken.zip", "exists already"),
        (published, tmp_path / "taken.zip/crate", "Cannot write"),
        (published, published / "crate", "among the results"),
        (finished.stored("model.npz")[0].parent, tmp_path / "crate", "not a study's folder"),
    ]:
        with pytest.raises(BoltzdynError, match=message):
            export(study, out)
    assert (tmp_path / "taken.zip").read_text() == "mine"
