"""Studies as RO-Crates, read back with the rocrate package and run again."""

import getpass
import re
import shutil
import socket
import zipfile
from pathlib import Path, PurePosixPath

import pytest
import yaml
from rocrate.rocrate import ROCrate

from boltzdyn.errors import BoltzdynError, InputError
from boltzdyn.provenance.archive import Archive
from boltzdyn.provenance.crate import export
from boltzdyn.provenance.records import Record, file_hash
from boltzdyn.provenance.user_files import UserFile, find
from boltzdyn.provenance.verify import verify
from pipeline import ROOT
from small_studies import plan_of, run_study, write_log
from stored.questions import VERSION1
from test_reproduce import write_log as write_stored_log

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
    assert listed == present


def test_it_verifies_and_its_workflow_plans_the_same_runs(finished, folder, tmp_path):
    findings = verify(folder / "results/tiny")
    assert (findings.problems, findings.absent) == ([], None)
    copy = shutil.copytree(folder, tmp_path / "copy")
    said = finished.python("-m", "snakemake", "--dry-run", "-s", copy / "Snakefile", "-d", copy)
    assert "Nothing to be done" in said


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


def test_media_types_come_from_the_table(folder):
    types = {file.id: file["encodingFormat"] for file in ROCrate(folder).data_entities}
    assert types["workflow/rules/train.smk"] == types["Snakefile"] == "text/plain"
    assert types["results/tiny/figure2.png"] == "image/png"
    assert types["results/tiny/metrics.parquet"] == "application/vnd.apache.parquet"
    assert "application/octet-stream" not in types.values()


def test_only_the_workflow_has_a_licence_unless_one_is_given(folder, published, tmp_path):
    crate = ROCrate(folder)
    assert crate.root_dataset["license"]["name"] == "No licence stated"
    licensed = {file.id for file in crate.data_entities if "license" in file}
    assert licensed == {"Snakefile", *(part.id for part in crate.mainEntity["hasPart"])}
    assert crate.mainEntity["license"].id == "https://spdx.org/licenses/MIT"

    for index, (given, address) in enumerate(
        [("cc-by-4.0", "https://spdx.org/licenses/CC-BY-4.0"), ("https://example.org/terms",) * 2]
    ):
        export(published, out := tmp_path / str(index), licence=given)
        assert ROCrate(out).root_dataset["license"].id == address
        assert address in (out / "README.md").read_text()
    for given in ("CC-BY-44", "", "/home/ada/LICENCE", "LicenseRef-mine"):
        with pytest.raises(InputError, match="Unknown licence"):
            export(published, tmp_path / "refused", licence=given)


STUDY = """
title: "Tanks <b>*and*</b> pipes 🚰"
datasets:
  tank:
    source: files
    paths: [tank.csv, "raw/día 1#.csv", ../other/tank.csv, days, {outside}/tank.csv]
    states: level
    actions: valve
    reading: {{missing: "1e9"}}
runs: [{{model: arx, history: 1}}]
exhibits: [leaderboard]
"""
LOGS = (
    *("project/tank.csv", "project/raw/día 1#.csv", "other/tank.csv"),
    *("project/days/monday.csv", "project/days/tuesday.csv", "outside/tank.csv"),
)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A study in home/ada/project, with its results elsewhere."""
    root = tmp_path_factory.mktemp("machine")
    for seed, name in enumerate(LOGS):
        write_log(root / "home/ada" / name, seed)
    study = root / "home/ada/project/tanks.yaml"
    study.write_text(STUDY.format(outside=root / "home/ada/outside"))
    run_study(study, root / "work/results")
    return root


@pytest.fixture
def machine(original, tmp_path):
    return shutil.copytree(original, tmp_path / "machine")


def test_a_crate_makes_its_results_again_from_its_own_files(original, machine, tmp_path):
    results = machine / "work/results"
    (results / "tanks/notes.txt").write_text("mine")
    export(results / "tanks", tmp_path / "tanks.zip")
    shutil.unpack_archive(tmp_path / "tanks.zip", crate := tmp_path / "unpacked")
    shutil.rmtree(machine)
    findings = verify(crate / "results/tanks")
    assert (findings.problems, findings.unrecorded) == ([], [])
    assert r"# Tanks \<b\>\*and\*\</b\> pipes 🚰" in (crate / "README.md").read_text()
    for path in filter(Path.is_file, crate.rglob("*")):
        assert not re.search(rb"home/ada|" + re.escape(bytes(tmp_path.parent)), path.read_bytes())

    (prepare,) = (j for j in ROCrate(crate).root_dataset["mentions"] if j["name"] == "prepare")
    read = sorted(file["sha256"] for file in prepare["object"])
    assert read == sorted(file_hash(original / "home/ada" / name) for name in LOGS)

    exported = (crate / "results").rename(tmp_path / "exported")
    study = yaml.safe_load((crate / "config.yaml").read_text())["study"]
    plan = run_study(crate / study, crate / "results")
    assert {*plan.stored} == {path.name for path in (exported / "store").iterdir()}
    (model,) = (path.relative_to(exported) for path in exported.glob("store/*/model.npz"))
    assert (crate / "results" / model).read_bytes() == (exported / model).read_bytes()
    assert verify(crate / "results/tanks").problems == []


def test_files_beside_the_study_keep_their_paths_and_so_every_key(tmp_path):
    write_log(tmp_path / "logs/tank.csv", 0)
    (study := tmp_path / "tank.yaml").write_text(
        re.sub(r"paths: .*", "paths: logs/tank.csv", STUDY.format(outside=""))
    )
    plan = run_study(study, tmp_path / "results")
    export(tmp_path / "results/tank", tmp_path / "crate")
    again = plan_of(tmp_path / "crate/study/tank.yaml")
    assert [job.key for job in again.jobs] == [job.key for job in plan.jobs]


def test_files_that_have_moved_are_found_by_their_hashes(machine, tmp_path):
    study, moved = machine / "work/results/tanks", (machine / "home").rename(tmp_path / "moved")
    with pytest.raises(InputError, match=r"Cannot find tank\.csv, raw/día.*--data"):
        export(study, tmp_path / "crate")
    (moved / "ada/other/tank.csv").rename(moved / "renamed.csv")
    with pytest.raises(InputError, match="among the study's data"):
        export(study, moved / "ada/project/days/crate", data=moved)
    export(study, tmp_path / "first", data=moved)
    export(tmp_path / "first/results/tanks", tmp_path / "second")
    assert plan_of(tmp_path / "second/study/tanks.yaml").stored.keys() == {
        path.name for path in (machine / "work/results/store").iterdir()
    }

    write_log(moved / "ada/project/days/monday.csv", 9)
    with pytest.raises(InputError, match="Cannot find days as the study read it"):
        export(study, tmp_path / "crate", data=moved)
    assert not (tmp_path / "crate").exists()


def test_a_recorded_path_through_a_home_folder_is_refused(tmp_path):
    write_log(tmp_path / "home/ada/tank.csv", 0)
    (study := tmp_path / "work/tank.yaml").parent.mkdir()
    study.write_text(re.sub(r"paths: .*", "paths: ../home/ada/tank.csv", STUDY.format(outside="")))
    run_study(study, tmp_path / "results")
    with pytest.raises(InputError, match="may name a user"):
        export(tmp_path / "results/tank", tmp_path / "crate")


def test_a_study_of_version_1_exports_with_its_file(tmp_path):
    write_stored_log(log := tmp_path / "kept/log.csv")
    export(VERSION1 / "published/tiny", crate := tmp_path / "crate", data=log.parent)
    assert verify(crate / "results/tiny").problems == []
    locations = plan_of(crate / "study/tiny.yaml").locations
    assert locations == {file_hash(log): str(crate / "study/log.csv")}
    assert "numbers may differ" in (crate / "README.md").read_text()


def test_a_shipped_studys_file_is_found_without_a_store(tmp_path):
    file = UserFile(PurePosixPath("heater.csv"), file_hash(ROOT / "workflow/studies/heater.csv"))
    assert find(file, Archive(tmp_path), []).samefile(ROOT / "workflow/studies/heater.csv")


def test_the_readme_names_the_plugins_that_made_the_results(folder, published, tmp_path):
    assert "needs no plugin" in (folder / "README.md").read_text()
    record = Record.read(published / "table1.record.json")
    record.code["roots"].append("my_plugin.tables")
    record.write(published)
    export(published, tmp_path / "crate")
    assert "not included: `my_plugin`." in (tmp_path / "crate/README.md").read_text()
