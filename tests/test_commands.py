"""The commands for a user's own log, as they are typed."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import boltzdyn as bd

HEATER = Path(__file__).parents[1] / "workflow" / "studies" / "heater.csv"
COLUMNS = "--states temperature --actions voltage"


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(HEATER, "log.csv")
    return pd.read_csv(HEATER, comment="#")


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path, data = (
        tmp_path_factory.mktemp("model") / "model.npz",
        bd.read(HEATER, "temperature", "voltage"),
    )
    bd.create("crbm", hidden=8).fit(data, "prediction-error", updates=400, learning_rate=0.03).save(
        path
    )
    return path


def test_fit_beats_arx_on_a_nonlinear_plant_and_its_command_repeats_it(log, typed):
    line = f"fit log.csv {COLUMNS} --out a.npz --json --plot a.png --option updates=120"
    result = json.loads(typed(line + " --option horizon=8 --option learning_rate=0.03").out)
    linear, *others = result["trials"]
    assert linear["model"] == "arx"
    assert min(trial["relative_error"] for trial in others) < 0.7 * linear["relative_error"]
    assert "less error than ARX" in result["verdict"]
    assert Path("a.png").stat().st_size
    first = Path("a.npz").read_bytes()
    Path("a.npz").unlink()
    assert "To repeat this fit" in typed(result["command"]).out
    assert Path("a.npz").read_bytes() == first


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_arx_wins_a_short_linear_log_in_any_units_and_finds_its_delay(log, typed, scale):
    random = np.random.default_rng(0)
    moves, level = random.normal(size=100), np.zeros(100)
    for step in range(2, 100):
        level[step] = 0.7 * level[step - 1] + moves[step - 2] + 1e-3 * random.normal()
    pd.DataFrame({"=y": scale * level, "same": 4, "u": moves / scale}).to_csv(
        "short.csv", index=False
    )
    said = typed("fit short.csv --states '=y,same' --actions u --out m.npz --option updates=10")
    assert "ARX wins" in said.out
    assert "--option=input_delay=2" in said.out
    first = Path("m.npz").read_bytes()
    typed(said.out.splitlines()[-1])
    assert Path("m.npz").read_bytes() == first
    typed("infer-actions m.npz short.csv --out u.csv")
    assert_allclose(pd.read_csv("u.csv")["u"][10:-2] * scale, moves[10:-2], atol=0.02)
    typed("simulate m.npz short.csv --warmup 10 --out run.csv")
    run = pd.read_csv("run.csv")
    assert list(run) == ["'=y", "'=y_std", "same", "same_std"]
    assert_allclose(run["'=y"][10:] / scale, level[10:], atol=0.02)
    assert set(run["same"][10:]) == {4}


def test_a_budget_settles_the_updates_so_that_the_command_needs_no_clock(log, typed):
    result = json.loads(
        typed(
            f"fit log.csv {COLUMNS} --model crbm --budget 1 --option horizon=2 --out m.npz --json"
        ).out
    )
    assert f"--option=updates={result['options']['updates']} " in result["command"]


def test_simulate_follows_a_plan_whose_states_are_blank(log, typed, stored):
    log.assign(temperature=log["temperature"][:20]).to_csv("plan.csv", index=False)
    typed(f"simulate {stored} plan.csv --out plan.out.csv --plot run.svg")
    typed(f"simulate {stored} log.csv --warmup 20 --out log.out.csv")
    run = pd.read_csv("plan.out.csv")
    assert list(run) == ["time", "temperature", "temperature_std"]
    assert run["time"].equals(log["time"])
    assert run["temperature"].isna().tolist() == [True] * 20 + [False] * (len(log) - 20)
    assert run.equals(pd.read_csv("log.out.csv"))
    assert (run["temperature"] - log["temperature"]).std() < 0.2 * log["temperature"].std()


def test_predict_evaluate_and_infer_actions_speak_in_the_users_columns(log, typed, stored):
    step = pd.read_csv(io.StringIO(typed(f"predict {stored} log.csv").out))
    found = json.loads(typed(f"evaluate {stored} log.csv --json --out scores.csv").out)["columns"][
        "temperature"
    ]
    assert found["one_step_rmse"] == pytest.approx(
        np.sqrt(((step - log)["temperature"] ** 2).mean())
    )
    assert found["one_step_rmse"] < found["last_state_rmse"]
    assert found["free_run_rmse"] < found["held_state_rmse"]
    assert "one_step_rmse" in typed(f"evaluate {stored} log.csv").out
    log.drop(columns="voltage").to_csv("states.csv", index=False)
    for name in ("log.csv", "states.csv"):
        inferred = json.loads(typed(f"infer-actions {stored} {name} --json").out)["columns"]
        assert list(inferred) == ["time", "voltage", "voltage_std"]
        assert len(inferred["voltage"]) == len(log)


def test_score_finds_planted_faults_and_fill_closes_planted_gaps(log, typed, stored):
    faulty = log.copy()
    faulty.loc[[100, 400], "temperature"] += 2
    faulty.to_csv("faulty.csv", index=False)
    rows = json.loads(typed(f"score {stored} faulty.csv --json --out s.csv --plot s.png").out)[
        "most_unusual_rows"
    ]
    assert {row // 10 for row in rows[:4]} == {10, 40}
    assert pd.read_csv("s.csv")["score"].idxmax() + 1 == rows[0]

    gaps = np.arange(len(log)) % 40 >= 32
    holed = log.assign(temperature=log["temperature"].mask(gaps))
    holed.to_csv("holed.csv", index=False)
    typed(f"fill {stored} holed.csv --out filled.csv --plot f.png")
    filled = pd.read_csv("filled.csv")
    assert_allclose(filled[~gaps][list(log)], log[~gaps])
    errors = [
        (own["temperature"] - log["temperature"])[gaps].std()
        for own in (filled, holed.interpolate())
    ]
    assert errors[0] < errors[1] / 2


def test_inputs_out_of_range_or_too_constant_are_warned_of(log, typed, stored):
    log.assign(voltage=2 * log["voltage"]).to_csv("wide.csv", index=False)
    assert (
        "'voltage' is outside its training range"
        in typed(f"simulate {stored} wide.csv --out o.csv").err
    )
    assert "Warning" not in typed(f"simulate {stored} log.csv --out o.csv").err
    log.assign(voltage=1.0 * (log.index == 5))[:150].to_csv("still.csv", index=False)
    assert "too constant" in typed(f"fit still.csv {COLUMNS} --model arx --out m.npz").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"fit log.csv {COLUMNS} --out log.csv", "would overwrite the input"),
        (f"fit log.csv {COLUMNS} --out m.npz --model crmb", "Did you mean 'crbm'"),
        (f"fit log.csv {COLUMNS} --out m.npz --option hidden", "NAME=VALUE"),
        (f"fit log.csv {COLUMNS} --out m.npz --option learning_rate=0,001", "rate=0.001"),
        (f"fit log.csv {COLUMNS} --out m.npz --plot m.doc", ".png, .pdf or .svg"),
        (f"fit few.csv {COLUMNS} --out m.npz", "at least 20"),
        ("predict model.npz log.csv --out model.npz", "would overwrite the input"),
        ("predict model.npz slow.csv", "time step 10"),
        ("predict log.csv log.csv", "not a boltzdyn model file"),
        ("simulate model.npz log.csv --warmup 1", "warmup must be at least 2"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_no_file(log, typed, stored, line, message):
    shutil.copy(stored, "model.npz")
    log[:9].to_csv("few.csv", index=False)
    log[::2].to_csv("slow.csv", index=False)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in typed(line, status=2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_sentinels_and_gaps_in_actions_do_not_spoil_an_evaluation(log, typed):
    log.loc[12, "voltage"] = log.loc[30::25, "temperature"] = -200
    log.to_csv("gaps.csv", index=False)
    typed(
        f"fit gaps.csv {COLUMNS} --missing -200 --model arx --history 2 --input-delay 1 --out m.npz"
    )
    assert json.loads(typed("fill m.npz gaps.csv --json").out)["filled"] == 28
    log.loc[(log.index > 400) & (log["temperature"] > 0), "temperature"] += 30
    log.to_csv("shifted.csv", index=False)
    found = json.loads(typed("evaluate m.npz shifted.csv --json").out)["columns"]["temperature"]
    assert 15 < found["free_run_rmse"] < 25


def test_a_run_that_leaves_its_bounds_and_a_constant_that_moves_are_warned_of(log, typed):
    moves = np.random.default_rng(0).choice([-1.0, 1], 200)
    table = pd.DataFrame({"y": moves.cumsum() - moves, "same": 4, "u": moves})
    table.to_csv("sum.csv", index=False)
    typed("fit sum.csv --states y,same --actions u --model narx --history 1 --epochs 1 --out m.npz")
    table.assign(u=1, same=5).to_csv("plan.csv", index=False)
    said = typed("simulate m.npz plan.csv --out o.csv").err
    assert "was held there" in said
    assert "'same' was always 4" in said


def test_a_short_plan_starts_from_all_the_known_rows(log, typed, stored):
    log.assign(temperature=log["temperature"].mask(log.index >= len(log) - 3)).to_csv(
        "plan.csv", index=False
    )
    plain = typed(f"simulate {stored} plan.csv {COLUMNS}")
    assert plain.out == typed(f"simulate {stored} plan.csv {COLUMNS} --warmup {len(log) - 3}").out
    assert f"{len(log) - 3} rows warm up" in plain.err


def test_other_units_are_refused_by_name(log, typed):
    for unit in ("K", "degC"):
        log.rename(columns={"temperature": f"temperature [{unit}]"}).to_csv(
            f"{unit}.csv", index=False
        )
    typed(f"fit K.csv {COLUMNS} --model arx --out m.npz")
    assert "in degC, not K" in typed("predict m.npz degC.csv", 2).err


def test_uneven_times_get_a_diffusion_network_that_answers_every_command(log, typed):
    log[:120].drop(index=range(3, 120, 7)).to_csv("uneven.csv", index=False)
    fitted = typed(
        f"fit uneven.csv {COLUMNS} --timing uneven --epochs 1 --hidden 0 --out m.npz --json"
    )
    assert json.loads(fitted.out)["model"] == "diffusion-network"
    for command in ("predict", "simulate", "infer-actions", "score", "fill"):
        assert (
            json.loads(typed(f"{command} m.npz uneven.csv --timing uneven --json").out)["rows"]
            == 103
        )


def test_a_static_model_scores_and_fills_but_does_not_simulate(log, typed):
    typed(
        "fit log.csv --states temperature,voltage --model gbrbm --hidden 3 --epochs 2 --out m.npz"
    )
    assert json.loads(typed("score m.npz log.csv --json").out)["method"] == "exact"
    assert "These can: frbm" in typed("simulate m.npz log.csv", status=2).err


def test_models_lists_every_family(typed):
    listed = {entry["name"]: entry for entry in json.loads(typed("models --json").out)}
    assert listed["rnn-rbm"]["rules"] == ["cd", "prediction-error"]
    assert "log_likelihood" not in listed["dn-rbm"]["can"]
    assert "diffusion-network" in typed("models").out
