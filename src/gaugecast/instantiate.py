"""The classes that settings name with `_target_`. A saved run can never have one imported by itself."""

import sys
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from gaugecast.errors import InputError

TARGET = "_target_"
BUILT_IN_MODULES = {
    f"gaugecast.modules.{name}" for name in ("CollaborativeLSTM", "GMDH", "OIFElman", "RoughSDSAE")
}


def targets_in(config: Any) -> Iterator[str]:
    if isinstance(config, Mapping):
        yield from [str(config[TARGET])] if TARGET in config else []
        config = list(config.values())
    for item in config if isinstance(config, list | tuple) else ():
        yield from targets_in(item)


def refuse_unnamed(saved: Any, named: Collection[str]) -> None:
    """`saved` comes from a run's folder, and `named` are the classes that the user has named again."""
    wanted = sorted(set(targets_in(saved)) - BUILT_IN_MODULES)
    if set(wanted) - set(named):
        listed = wanted[0] if len(wanted) == 1 else f"[{','.join(wanted)}]"
        raise InputError(
            f"This run's model is built from {', '.join(wanted)}, and opening a run imports nothing by "
            f"itself. If you trust that code, name it again: model._target_={listed} on the command line, "
            "or model=... in Python."
        )


def instantiate(config: Mapping[str, Any], base: type, *arguments: Any) -> Any:
    """The `base` that `config` describes. Its class may also lie in the current folder."""
    from hydra import utils
    from hydra.errors import InstantiationException

    name = config.get(TARGET)
    # Settings arrive resolved, so a reference that is left was written into a saved run.
    if "${" in repr(config):
        raise InputError(f"The settings of {name} hold a ${{...}} that is not resolved. Remove it.")
    sys.path.append(here := str(Path.cwd()))
    try:
        found = utils.get_object(str(name))
        if isinstance(found, type) and issubclass(found, base):
            return _build(config, _whitelist(config), *arguments)
    except (ImportError, InstantiationException) as error:
        raise InputError(f"{name} cannot be built: {error.__cause__ or error}.") from error
    except Exception as error:  # Hydra passes on whatever the user's class raises
        raise InputError(f"{name} cannot be built: {error}.") from error
    finally:
        sys.path.remove(here)
    raise InputError(f"{name} is not a Lightning {base.__name__.removeprefix('Lightning')} class.")


def _whitelist(config: Mapping[str, Any]) -> list[str]:
    """Hydra also checks what a target returns, which may be a layer or come from deeper in its package."""
    targets = set(targets_in(config))
    return [*targets, *(f"{each.partition('.')[0]}.*" for each in targets), "torch.*"]


def _build(config: Mapping[str, Any], whitelist: list[str], *arguments: Any) -> Any:
    from hydra import utils
    from omegaconf import OmegaConf

    def with_plain_partials(node: Any) -> Any:
        """Hydra's own cannot be pickled, which Lightning's `hparams` and worker processes both need."""
        if isinstance(node, list):
            return [with_plain_partials(each) for each in node]
        if not isinstance(node, Mapping):
            return node
        if TARGET in node and node.get("_partial_") and node is not config:
            made = _build(node, whitelist)
            return partial(made.func, *made.args, **made.keywords)
        if not node.get("_recursive_", True):
            return dict(node)
        return {key: with_plain_partials(each) for key, each in node.items()}

    ready = OmegaConf.create(with_plain_partials(config), flags={"allow_objects": True})
    return utils.instantiate(ready, *arguments, _convert_="all", _execution_whitelist_=whitelist)
