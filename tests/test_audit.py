"""verify, explain, diff, recompute and publishing, on the tiny study."""

import getpass
import hashlib
import json
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from boltzdyn.cli.main import app
from boltzdyn.provenance import environment
from boltzdyn.provenance.records import file_hash, record_of
from boltzdyn.provenance.verify import verify
from boltzdyn.studies.recompute import recompute
from stored.questions import VERSION1


@pytest.fixture(scope="module")
def runs(finished):
    metrics = pd.read_csv(finished.root / "results/tiny/metrics.csv", dtype={"run": str})
    return dict(zip(("frbm", "diverged", "ridge"), metrics["run"].unique(), strict=True))


@pytest.fixture
def results(finished, tmp_path):
    """A moved copy of the results alone."""
    return shutil.copytree(finished.root / "results", tmp_path / "moved", copy_function=shutil.copy)


@pytest.fixture
def ask(finished, typed, monkeypatch):
    """What a command says of the finished study. Its source is ours, so it can run in here."""
    monkeypatch.chdir(finished.root)
    return lambda *words, status=0: "".join(typed(shlex.join(map(str, words)), status))


def append(path):
    path.write_bytes(path.read_bytes() + b" ")


def test_records_say_how_and_never_who_or_where(finished, runs):
    record = record_of(finished.root / "results/store" / runs["frbm"] / "model.npz")
    assert (record.seed, record.device, record.threads) == (0, "cpu", 1)
    assert record.parameters["rule_options"]["learning_rate"] == 1e-4
    assert {"python", "numpy", "numba"} <= record.packages.keys()
    assert record.seconds > 0 < record.peak_memory_mb

    for path in (finished.root / "results").rglob("*.json"):
        text = path.read_text()
        assert json.loads(text)["version"] >= 1
        assert not re.search(r"""["' =]/\w""", text), path
        assert not {getpass.getuser(), socket.gethostname()} & set(re.findall(r"[\w.-]+", text))


def test_a_moved_copy_verifies(ask, results):
    assert "no faults" in ask("verify", "--strict", results / "tiny")


def test_each_fault_is_named(ask, results, runs):
    append(results / "tiny/table1.md")
    (results / "tiny/figure2.png").unlink()
    (results / "tiny/notes.txt").touch()
    append(results / "store" / runs["frbm"] / "model.npz")
    shutil.rmtree(results / "store" / runs["ridge"])
    said = ask("verify", results / "tiny", status=1).replace(f"{results}/", "")
    evaluation = re.search(r"made from other inputs: store/\w+/evaluation.npz \((.*)\)", said)
    assert evaluation[1] == f"store/{runs['frbm']}/model.npz"
    assert set(said.splitlines()[:-1]) - {evaluation[0]} == {
        "changed: tiny/table1.md",
        "missing: tiny/figure2.png",
        "unrecorded: tiny/notes.txt",
        f"changed: store/{runs['frbm']}/model.npz",
        *(
            f"missing: store/{runs['ridge']}/{name}"
            for name in ("model.npz", "training.json", "train.record.json")
        ),
    }


def test_a_users_notes_are_no_problem_of_the_results(results):
    (results / "tiny/notes.txt").touch()
    findings = verify(results / "tiny")
    assert (findings.problems, findings.unrecorded) == (
        [],
        [f"unrecorded: {results}/tiny/notes.txt"],
    )


def test_results_that_vanish_with_their_record_or_whose_record_is_edited_are_noticed(results, runs):
    for path in (results / "tiny").glob("table1.*"):
        path.unlink()
    record = results / "store" / runs["frbm"] / "train.record.json"
    record.write_text(record.read_text().replace('"epochs": 3', '"epochs": 600'))
    problems = "\n".join(verify(results / "tiny").problems)
    assert re.search("missing: .*table1.record.json", problems)
    assert re.search("damaged: .*train.record.json .*its key is not that of its content", problems)


def test_results_of_other_code_are_stale_and_fail_only_when_strict(checkout):
    checkout.add_statement("boltzdyn/models/transition/contrastive.py")
    assert "stale: 2 × train, made by other code" in checkout.boltzdyn("verify", "results/tiny")
    checkout.boltzdyn("verify", "--strict", "results/tiny", succeeds=False)


def test_a_result_whose_code_has_gone_is_stale_and_is_not_recomputed(checkout):
    (checkout.root / "boltzdyn/studies/stages/evaluate.py").unlink()
    assert "stale: 3 × evaluate" in checkout.boltzdyn("verify", "results/tiny")
    path = checkout.stored("evaluation.npz")[0]
    said = checkout.boltzdyn("verify", "--recompute", path, succeeds=False)
    assert "code that this version no longer has" in said
    assert "Traceback" not in said


def test_explain_goes_from_a_figure_to_the_raw_data(ask):
    said = ask("explain", "results/tiny/figure2.png")
    stages = re.findall(r"^(\w+) [0-9a-f]{16} →", said, re.MULTILINE)
    assert stages[:2] == ["draw", "collect"]
    assert stages[-1] == "generate"
    assert [stages.count(stage) for stage in ("train", "statistics", "generate")] == [3, 1, 3]


def test_explain_narrows_to_a_cell(ask, runs):
    def trainings(*arguments):
        return re.findall(r"^train (\w+)", ask("explain", *arguments), re.MULTILINE)

    table = "results/tiny/table1.md", "--row", "1", "--column"
    assert trainings(*table, "g = 1") == [runs["frbm"]]
    assert trainings(*table, "ridge") == [runs["ridge"]]
    assert trainings("results/tiny/metrics.csv", "--row", "2") == [runs["frbm"]]
    quick = Path(__file__).parents[1] / "results/published/quick/table1.md", *table[1:]
    assert "quoted from the paper" in ask("explain", *quick, "paper, g = 1")
    assert "Did you mean 'g = 1'" in ask("explain", *table, "g=1", status=2)


def test_diff_tells_what_differs_between_runs(ask, runs):
    said = ask("diff", runs["frbm"], f"results/store/{runs['diverged']}")
    assert "model_options.history: 1 → 2" in said
    assert "learning_rate" not in said
    assert "code: the same\npackages: the same" in said
    assert re.search(r"test 1 state_sse: [\d.]+ → diverged", said)
    assert "boltzdyn.models.transition.baselines: (absent) →" in ask(
        "diff", runs["frbm"], runs["ridge"]
    )


def test_diff_compares_studies(ask, results):
    record = results / "tiny/figure2.record.json"
    record.write_text(re.sub(r'"matplotlib": "[^"]*"', '"matplotlib": "1.0"', record.read_text()))
    said = ask("diff", "results/tiny", results / "tiny")
    assert re.search(r"matplotlib: .* → 1.0", said)
    assert "metrics: the same" in said


def test_every_kind_of_file_recomputes_to_the_same_bytes(results, runs):
    names = "frames.parquet", "small.npz", "statistics.npz", "data.npz", "evaluation.npz"
    files = [min(results.glob(f"store/*/{name}")) for name in names]
    files += [results / "store" / run / "model.npz" for run in runs.values()]
    files += [
        results / "tiny" / name
        for name in ("metrics.csv", "examples.npz", "figure2.pdf", "table1.tex")
    ]
    for path in files:
        assert recompute(path) == (True, f"{path} came out with the same bytes.")
    assert recompute(results / "store" / runs["frbm"] / "training.json")[0]


def test_recompute_holds_other_machines_to_a_tolerance(checkout, runs, ask):
    model = f"results/store/{runs['frbm']}/model.npz"
    original = (checkout.root / model).read_bytes()
    append(checkout.root / model)
    assert "has changed" in ask("verify", "--recompute", checkout.root / model, status=1)
    record = (checkout.root / model).with_name("train.record.json")
    honest, forged = record.read_text(), file_hash(checkout.root / model)
    record.write_text(honest.replace(hashlib.sha256(original).hexdigest(), forged))
    assert "came out different" in ask("verify", "--recompute", checkout.root / model, status=1)
    record.write_text(honest)

    (checkout.root / model).write_bytes(original)
    checkout.edit("boltzdyn/models/transition/energy.py", "0.5, 1.0), 3.0)", "0.50001, 1.0), 3.0)")
    assert "within the tolerance for other code" in checkout.boltzdyn(
        "verify", "--recompute", model
    )
    checkout.edit("boltzdyn/models/transition/energy.py", "0.50001, 1.0), 3.0)", "3.0, 1.0), 3.0)")
    assert "outside the tolerance" in checkout.boltzdyn(
        "verify", "--recompute", model, succeeds=False
    )


def test_a_published_study_stands_without_the_store(checkout, runs):
    checkout.snakemake("publish")
    for name in ("store", "tiny"):
        shutil.rmtree(checkout.root / "results" / name)
    published = checkout.root / "results/published/tiny"
    said = checkout.boltzdyn("verify", "--strict", "results/published")
    assert "not here: the store's files" in said
    assert "3 model.npz" in said

    said = checkout.boltzdyn(
        "explain", published / "table1.csv", "--row", "1", "--column", "g = 1", "--commands"
    )
    commands = [shlex.split(line)[1:] for line in said.splitlines() if line.startswith("    $")]
    assert sum("generate" in command for command in commands) == 3
    assert "not here" in checkout.boltzdyn(
        "verify", "--recompute", published / "metrics.csv", succeeds=False
    )

    before = (published / "figure2.png").read_bytes()
    checkout.edit("boltzdyn/figures/curves.py", '"epoch", label', '"pass", label')
    checkout.snakemake("redraw")
    assert (published / "figure2.png").read_bytes() != before
    assert not checkout.stored("*")
    checkout.boltzdyn("verify", "--strict", "results/published")

    append(published / "metrics.csv")
    said = checkout.boltzdyn("verify", "results/published", succeeds=False)
    assert "changed: results/published/tiny/metrics.csv" in said
    assert "made from other inputs: results/published/tiny/table1.md" in said


def install(site, name, record="", origin=None):
    folder = site / f"{name}-1.2.dist-info"
    folder.mkdir(parents=True)
    (folder / "METADATA").write_text(f"Metadata-Version: 2.4\nName: {name}\nVersion: 1.2\n")
    (folder / "RECORD").write_text(record)
    if origin:
        (folder / "direct_url.json").write_text(json.dumps(origin))


def test_a_record_names_the_packages_that_were_imported_and_no_others(tmp_path):
    """An editable project holds the environment, and two packages share a namespace."""
    project = tmp_path / "my project"
    site = project / ".venv/site-packages"
    for name in ("used", "unused"):
        install(site, f"Space_{name}", f"space/{name}.py,,\n")
        (site / "space").mkdir(exist_ok=True)
        (site / f"space/{name}.py").touch()
    install(site, "plugin", origin={"url": project.as_uri(), "dir_info": {"editable": True}})
    (project / "my_plugin.py").touch()
    script = f"""import sys; sys.path += [{str(site)!r}, {str(project)!r}]
from boltzdyn.provenance.environment import package_versions
import space.used; print(*package_versions())
import my_plugin; print(package_versions()["plugin"])"""
    said = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    names, version = said.stdout.splitlines()
    assert {"python", "boltzdyn", "space-used"} <= set(names.split())
    assert not {"space-unused", "plugin", "numpy"} & set(names.split())
    assert version == "1.2"


def test_an_installed_package_knows_its_commit_and_keeps_its_address_to_itself(
    tmp_path, monkeypatch
):
    commit = "0123456789" * 4
    origin = {"url": "file:///home/someone/fork", "vcs_info": {"vcs": "git", "commit_id": commit}}
    install(tmp_path / "git", "boltzdyn", origin=origin)
    install(tmp_path / "wheel", "boltzdyn")
    monkeypatch.setattr(environment, "SOURCE_ROOT", tmp_path / "git")
    assert environment.git_state() == {"commit": commit, "dirty": False}
    assert re.fullmatch(
        rf"boltzdyn \d\S+, commit {commit}\n", CliRunner().invoke(app, "--version").stdout
    )
    monkeypatch.setattr(environment, "SOURCE_ROOT", tmp_path / "wheel")
    assert environment.git_state() == {"commit": None, "dirty": None}


def test_a_table_of_version_1_is_drawn_again(tmp_path):
    published = shutil.copytree(VERSION1 / "published", tmp_path / "published")
    assert recompute(published / "tiny/leaderboard.csv")[0]
