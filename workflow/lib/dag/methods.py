"""The registry of methods, which the plan, the rules and every comparison read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from workflow.lib.dag.paths import ADDITIVE, COUNTED, GENERATOR, SEEDED, WEIGHTED
from workflow.lib.dag.settings import Settings, StageSettings


@dataclass(frozen=True)
class Kind:
    """What the methods of one kind have in common."""

    wiring: str  # the function under workflow.lib.methods that fits one
    settings: Callable[[StageSettings, Any], Settings]  # what it takes from the config
    backbone: bool = True
    explains: Literal["itself", "base", None] = None
    folder: str = SEEDED + "/{method}"
    needs_base: bool = False


@dataclass(frozen=True)
class Method:
    title: str
    kind: Kind
    style: tuple[str, str]  # a colour and a marker, so that lines differ by more than colour
    code: str | None = None  # a baseline's function or class, as "module:name" under baselines
    options: str | None = None  # the class of its settings, in the same module
    section: str | None = None  # the key of config.yaml that fills them, or its generator's
    tables_only: bool = False
    swept: bool = True  # whether the experiments that retrain methods include it


CLASSIFIER = Kind("baselines:classifier", StageSettings.nothing, backbone=False)
NETWORK = Kind("baselines:network", StageSettings.network, explains="itself")
POST_HOC = Kind("baselines:post_hoc", StageSettings.nothing, explains="base", needs_base=True)
CUSTOM = Kind("custom:fit", StageSettings.nothing, backbone=False)
BASE = Kind("base:fit", StageSettings.network, needs_base=True)
GENERATED = Kind(
    "neural:fit", StageSettings.neural, explains="itself", folder=GENERATOR, needs_base=True
)
SUMMED = Kind(
    "additive:fit", StageSettings.additive, explains="itself", folder=ADDITIVE, needs_base=True
)
CONTROL = Kind(
    "additive:fit_control",
    StageSettings.additive,
    explains="base",
    folder=WEIGHTED,
    needs_base=True,
)
SEARCHED = Kind(
    "counted:fit", StageSettings.counted, explains="itself", folder=COUNTED, needs_base=True
)
LISTED = Kind("lists:fit", StageSettings.listed, backbone=False, explains="itself")
CARD = Kind("lists:fit_scorecard", StageSettings.card, backbone=False, explains="itself")
WITH_GENERATOR = GENERATED, SUMMED

# In the order of the tables. The colours are Okabe and Ito's and Paul Tol's, which colour-blind
# readers can tell apart.
BUILT_IN = {
    "majority": Method("Majority", CLASSIFIER, ("#999999", "*"), "reference:fit_majority"),
    "reference": Method("Reference", CLASSIFIER, ("#56B4E9", "P"), "reference:fit_reference"),
    "forest": Method(
        "Forest", CLASSIFIER, ("#CC79A7", "v"), "forest:fit_forest", "ForestSettings", "forest"
    ),
    "base": Method("Base", BASE, ("#000000", "X")),
    "lime": Method("LIME", POST_HOC, ("#882255", "<"), "lime:Lime", "LimeSettings", "lime"),
    "anchor": Method(
        "Anchor", POST_HOC, ("#332288", ">"), "anchor:Anchor", "AnchorSettings", "anchor"
    ),
    "senn": Method("SENN", NETWORK, ("#E69F00", "s"), "senn:fit_senn", "SennSettings", "senn"),
    "senn_original": Method(
        "Original SENN",
        NETWORK,
        ("#997700", "1"),
        "senn:fit_senn_original",
        "SennSettings",
        "senn_original",
        tables_only=True,
        swept=False,
    ),
    "rcn": Method("RCN", NETWORK, ("#009E73", "^"), "rcn:fit_rcn", "ForestSettings", "forest"),
    "selor": Method("SELOR", GENERATED, ("#0072B2", "o")),
    "selor_supported": Method(
        "Supported SELOR", GENERATED, ("#6699CC", "8"), section="selor_supported", swept=False
    ),
    "selor_additive": Method("Additive SELOR", SUMMED, ("#AA3377", "p")),
    "heaviest_words": Method("Heaviest words", CONTROL, ("#EE99AA", "4")),
    "selor_counted": Method("Counted SELOR", SEARCHED, ("#D55E00", "D")),
    "rule_list": Method("Rule list", LISTED, ("#117733", "d"), tables_only=True, swept=False),
    "scorecard": Method("Scorecard", CARD, ("#88CCEE", "2"), tables_only=True, swept=False),
}
_CUSTOM_STYLES = [("#44AA99", "h"), ("#999933", "p"), ("#AA4499", "d"), ("#661100", "H")]
_labels: dict[str, str] = {}  # of custom methods


def use_labels(custom_methods: Mapping[str, Mapping[str, Any]]) -> None:
    """Have every table and figure of this process call these methods by their `label`."""
    _labels.update(
        {name: entry["label"] for name, entry in custom_methods.items() if "label" in entry}
    )


def method_named(name: str) -> Method:
    """Return a built-in method's entry. Any other name is taken to be in `custom_methods`."""
    style = _CUSTOM_STYLES[sum(name.encode()) % len(_CUSTOM_STYLES)]
    return BUILT_IN.get(name) or Method(_labels.get(name, name), CUSTOM, style)


def of_kind(*kinds: Kind) -> list[str]:
    return [name for name, method in BUILT_IN.items() if method.kind in kinds]


def is_post_hoc(name: str) -> bool:
    return method_named(name).kind is POST_HOC


def titles(names: Iterable[str]) -> dict[str, str]:
    """Map these methods to their titles, in the order of the tables."""
    wanted = dict.fromkeys(names)
    order = list(BUILT_IN)  # custom methods stand before SELOR
    order[order.index("selor") : order.index("selor")] = [n for n in wanted if n not in BUILT_IN]
    ordered = [name for name in order if name in wanted]
    return {name: method_named(name).title for name in ordered}
