"""The data sets that a study can name, with their credit."""

from dataclasses import asdict, replace

from boltzdyn.data.public.files import FILES
from boltzdyn.registry import DatasetEntry

_MNIST = "LeCun, Cortes and Burges"
_MUSIC = "Boulanger-Lewandowski, Bengio and Vincent 2012"
_DRIVES = "Wigren and Schoukens 2017"
_VOWELS = "Kudo, Toyama and Shimbo 1999"
_BINARY = (
    "mnist", "mnist-grey", "silhouettes", "mushrooms", "chorales", "nottingham", "balls",
    "patterns", "groups",
)  # fmt: skip


def _dataset(
    name: str, code: str, prefix: str | None, rows: int, columns: int, credit: str
) -> DatasetEntry:
    """Its files are those whose paths begin with `prefix`."""
    files = {path: asdict(FILES[path]) for path in FILES if prefix and path.startswith(prefix)}
    code = f"boltzdyn.data.public.{code}"
    return DatasetEntry(name, code, rows, columns, credit, files, binary=name in _BINARY)


def _cases(
    name: str,
    function: str,
    prefix: str | None,
    rows: int,
    columns: int,
    credit: str,
    labels: bool = False,
) -> DatasetEntry:
    entry = _dataset(name, f"static:{function}", prefix, rows, columns, credit)
    return replace(entry, independent=True, labels=labels)


def _plant(name: str, prefix: str, rows: int, credit: str, columns: int = 2) -> DatasetEntry:
    code = f"plants:{name.replace('-', '_')}"
    return replace(_dataset(name, code, prefix, rows, columns, credit), actions=True)


ENTRIES = [
    _cases("mnist", "mnist", "mnist/", 70_000, 784, _MNIST, labels=True),
    _cases("mnist-grey", "grey_mnist", "mnist/", 70_000, 784, _MNIST, labels=True),
    _cases(
        "silhouettes",
        "silhouettes",
        "caltech101_silhouettes/",
        8_671,
        784,
        "Marlin, Swersky, Chen and de Freitas 2010",
        labels=True,
    ),
    _cases(
        "mushrooms",
        "mushrooms",
        "uci_binary/",
        8_124,
        112,
        "UCI; split by Larochelle and Murray 2011",
    ),
    _cases("patches", "patches", None, 30_000, 64, "The photographs that come with scikit-image"),
    _dataset(
        "ecg", "recordings:ecg", "ecg/", 108_000, 1, "MIT-BIH record 208, Moody and Mark 2001"
    ),
    _plant("tanks", "cascaded_tanks/", 2_048, "Schoukens, Mattsson, Wigren and Noël 2016"),
    _plant("silverbox", "silverbox/", 87_000, "Wigren and Schoukens 2013"),
    _plant("actuator", "sysid_small/actuator", 1_024, "Sjöberg 1995"),
    _plant("ball-and-beam", "sysid_small/ballbeam", 1_000, "DaISy"),
    _plant("drive", "sysid_small/drive", 500, "Wigren 2010"),
    _plant("gas-furnace", "sysid_small/gas", 296, "Box and Jenkins"),
    _plant(
        "wiener-hammerstein", "wiener_hammerstein/", 179_000, "Schoukens, Suykens and Ljung 2009"
    ),
    _plant("bouc-wen", "bouc_wen/", 49_000, "Noël and Schoukens 2016; Forgione and Piga 2021"),
    _plant("emps", "emps/", 50_000, "Janot, Gautier and Brunot 2019"),
    _plant("coupled-drives-low", "coupled_drives/", 900, _DRIVES),
    _plant("coupled-drives-high", "coupled_drives/", 900, _DRIVES),
    _plant("tclab", "tclab/", 400, "Hedengren, Brigham Young University", 4),
    _plant("battery", "battery/", 12_500, "Wiggins, Allu and Wang, doi:10.5281/zenodo.2580327"),
    _plant("armadillo", "armadillo/", 232, "Raillon and others, with pySIP", 4),
    _plant("cd-arm", "daisy/CD", 2_048, "DaISy; de Callafon", 4),
    _plant("glass-furnace", "daisy/glass", 1_247, "DaISy; Philips and Van Overschee", 9),
    _plant("steam-generator", "daisy/steam", 9_600, "DaISy; Espinosa", 8),
    _dataset(
        "motion",
        "recordings:motion",
        "mocap/",
        3_826,
        49,
        "Hsu, Pulli and Popović 2005; Taylor, Hinton and Roweis 2006",
    ),
    _dataset("chorales", "recordings:music", "music/JSB", 23_000, 88, _MUSIC),
    _dataset("nottingham", "recordings:music", "music/Nottingham", 266_000, 88, _MUSIC),
    replace(_dataset("balls", "balls:balls", None, 21_600, 256, "Generated"), images=True),
    _dataset("swing", "recordings:swing", "pendulum/", 66_000, 2, "Kaheman and others 2022"),
    _dataset("ice-core", "recordings:ice_core", "ngrip/", 4_985, 1, "Erhardt and others 2019"),
    replace(
        _dataset("skab", "labelled:skab", "skab/", 16_000, 8, "Katser and Kozitsin 2020"),
        faults=True,
    ),
    replace(
        _dataset(
            "japanese_vowels", "labelled:japanese_vowels", "japanese_vowels/", 10_000, 12, _VOWELS
        ),
        classes=True,
    ),
    _dataset("groups", "mechanisms:independent_groups", None, 1_000, 32, "Generated"),
    replace(
        _dataset("dead-time", "mechanisms:dead_time", None, 2_000, 2, "Generated"), actions=True
    ),
    _dataset("double-well", "diffusions:double_well", None, 16_000, 1, "Generated"),
    _dataset("oscillator", "diffusions:oscillator", None, 16_000, 1, "Generated"),
    _cases("patterns", "patterns", None, 1_200, 400, "Generated"),
]
