"""A study's lineage is small, and gives back every record whole."""

import json
from dataclasses import asdict, replace

import pytest

from boltzdyn.errors import InputError
from boltzdyn.provenance.lineage import read_lineage, write_lineage
from boltzdyn.provenance.records import LINEAGE, records_in
from stored.questions import VERSION1

OLD = VERSION1 / "published" / "tiny" / LINEAGE
KEPT = VERSION1.parent / "version2" / LINEAGE  # the same records


def as_text(records):
    """The order of fields counts too: `explain` prints them in it."""
    return {key: json.dumps(asdict(record)) for key, record in records.items()}


def rewritten(records, folder):
    write_lineage(folder / LINEAGE, records.values())
    return read_lineage(folder / LINEAGE)


@pytest.mark.parametrize("path", [OLD, KEPT], ids=["version 1", "version 2"])
def test_a_stored_lineage_opens_whole_also_when_written_again(path, tmp_path):
    listed = json.loads(OLD.read_bytes())["records"]
    expected = {key: json.dumps(fields) for key, fields in listed.items()}
    assert as_text(read_lineage(path)) == expected
    assert as_text(rewritten(read_lineage(path), tmp_path)) == expected


def test_what_does_not_follow_from_the_rest_is_kept(tmp_path):
    records = read_lineage(OLD)
    by_stage = {record.stage: record for record in records.values()}
    train, evaluate = by_stage["train"], by_stage["evaluate"]
    del records[by_stage["prepare"].key]  # an input without a maker
    records[train.key] = replace(train, outputs=dict.fromkeys(train.outputs, "0" * 64), threads=7)
    records[evaluate.key] = replace(
        evaluate, name="scoring", command="échelle 'a'\n", cells={"row": {"column": [train.key]}}
    )
    assert as_text(rewritten(records, tmp_path)) == as_text(records)


def test_a_study_writes_the_records_of_its_store_in_a_fraction_of_their_size(finished):
    path, store = finished.root / "results/tiny" / LINEAGE, finished.root / "results/store"
    stored = {record.key: record for job in store.iterdir() for record in records_in(job)}
    assert as_text(read_lineage(path)) == as_text(stored)
    assert not [
        key for key, r in json.loads(path.read_bytes())["records"].items() if "command" in r
    ]
    assert path.stat().st_size < sum(p.stat().st_size for p in store.glob("*/*.record.json")) / 3


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda file: file["modules"].pop(), "damaged"),
        (lambda file: file.pop("platforms"), "damaged"),
        (lambda file: file.update(records=[]), "damaged"),
        (lambda file: file["code"].reverse(), "was changed"),
        (lambda file: [r["outputs"].clear() for r in file["records"].values()], "damaged"),
        (lambda file: file.update(version=3), "versions up to 2. Upgrade"),
    ],
)
def test_a_damaged_lineage_is_refused(damage, said, tmp_path):
    damage(content := json.loads(KEPT.read_bytes()))
    (tmp_path / LINEAGE).write_text(json.dumps(content))
    with pytest.raises(InputError, match=said):
        read_lineage(tmp_path / LINEAGE)
