"""The data sets that a study can name, with their credit."""

from dataclasses import dataclass

from boltzdyn.data.public.files import FILES


@dataclass(frozen=True)
class DatasetEntry:
    """`loader` is `module.function` in `boltzdyn.data.public`; it is given the files' contents.

    `rows` and `columns` are rough sizes, from which jobs ask for time and memory.
    """

    loader: str
    prefix: str | None  # of its files' paths
    rows: int
    columns: int
    credit: str
    has_actions: bool = False
    has_labels: bool = False

    @property
    def files(self) -> list[str]:
        return [name for name in FILES if self.prefix and name.startswith(self.prefix)]


_MNIST = "LeCun, Cortes and Burges"
_MUSIC = "Boulanger-Lewandowski, Bengio and Vincent 2012"
INDEPENDENT = "static."  # how the loaders of sets without an order begin


def _plant(function: str, prefix: str, rows: int, credit: str) -> DatasetEntry:
    return DatasetEntry(f"recordings.{function}", prefix, rows, 2, credit, has_actions=True)


DATASETS = {
    "mnist": DatasetEntry("static.mnist", "mnist/", 70_000, 784, _MNIST, has_labels=True),
    "mnist-grey": DatasetEntry("static.grey_mnist", "mnist/", 70_000, 784, _MNIST, has_labels=True),
    "silhouettes": DatasetEntry(
        "static.silhouettes",
        "caltech101_silhouettes/",
        8_671,
        784,
        "Marlin, Swersky, Chen and de Freitas 2010",
        has_labels=True,
    ),
    "mushrooms": DatasetEntry(
        "static.mushrooms", "uci_binary/", 8_124, 112, "UCI; split by Larochelle and Murray 2011"
    ),
    "patches": DatasetEntry(
        "static.patches", None, 30_000, 64, "The photographs that come with scikit-image"
    ),
    "ecg": DatasetEntry(
        "recordings.ecg", "ecg/", 108_000, 1, "MIT-BIH record 208, Moody and Mark 2001"
    ),
    "tanks": _plant("tanks", "cascaded_tanks/", 2_048, "Schoukens, Mattsson, Wigren and Noël 2016"),
    "silverbox": _plant("silverbox", "silverbox/", 87_000, "Wigren and Schoukens 2013"),
    "actuator": _plant("actuator", "sysid_small/actuator", 1_024, "Sjöberg 1995"),
    "ball-and-beam": _plant("ball_and_beam", "sysid_small/ballbeam", 1_000, "DaISy"),
    "drive": _plant("drive", "sysid_small/drive", 500, "Wigren 2010"),
    "gas-furnace": _plant("gas_furnace", "sysid_small/gas", 296, "Box and Jenkins"),
    "motion": DatasetEntry(
        "recordings.motion",
        "mocap/",
        3_826,
        49,
        "Hsu, Pulli and Popović 2005; Taylor, Hinton and Roweis 2006",
    ),
    "chorales": DatasetEntry("recordings.music", "music/JSB", 23_000, 88, _MUSIC),
    "nottingham": DatasetEntry("recordings.music", "music/Nottingham", 266_000, 88, _MUSIC),
    "balls": DatasetEntry("balls.balls", None, 21_600, 256, "Generated"),
    "swing": DatasetEntry("recordings.swing", "pendulum/", 66_000, 2, "Kaheman and others 2022"),
    "ice-core": DatasetEntry("recordings.ice_core", "ngrip/", 4_985, 1, "Erhardt and others 2019"),
    "double-well": DatasetEntry("diffusions.double_well", None, 16_000, 1, "Generated"),
    "oscillator": DatasetEntry("diffusions.oscillator", None, 16_000, 1, "Generated"),
    "patterns": DatasetEntry("static.patterns", None, 1_200, 400, "Generated"),
}
