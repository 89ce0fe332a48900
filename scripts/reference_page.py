"""The action reference."""

from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.declaring import Option, describe
from q2_batchcorrect.spec.ports import Action

INTRODUCTION = """# Action reference

`make generated` writes this page from `q2_batchcorrect/spec`.

An action has the same name and options everywhere: `nb_cqr(batch_column=...)` in Python,
`batchcorrect nb-cqr --batch-column` and `qiime batchcorrect nb-cqr --p-batch-column`. In Python the corrected
table is `.table`. In QIIME 2 it is `corrected_table`, and a report is `visualization`.
"""
_FEWEST_USES = 5  # For an option to be listed once, as a common one.


def _allowed(option: Option) -> str:
    if option.choices:
        return ", ".join(f"`{choice}`" for choice in option.choices)
    if option.minimum is not None:
        return f"{option.minimum:,} to {option.maximum:,}"
    return {list: "names", bool: "on or off", str: "a name"}[option.kind]


def _row(option: Option) -> str:
    default = "" if option.default is None else f"`{option.default}`"
    if option.required:
        default = "required"
    return f"| `{option.name}` | {default} | {_allowed(option)} | {option.help} |"


def _table(options: list[Option]) -> str:
    return "\n".join(["| Option | Default | Takes | Meaning |", "| --- | --- | --- | --- |", *map(_row, options)])


def _section(action: Action, common: list[Option]) -> str:
    options = describe(action.options)
    inputs = ", ".join(f"`{port.name}` (optional)" if port.optional else f"`{port.name}`" for port in action.inputs)
    outputs = ", ".join(f"`{port.name}`" for port in action.outputs)
    shared = ", ".join(f"`{option.name}`" for option in options if option in common)
    particular = [option for option in options if option not in common]
    parts = [f"## {action.name}", action.description, f"Takes {inputs}. Gives {outputs}. Common options: {shared}."]
    if particular:
        parts.append(_table(particular))
    return "\n\n".join(parts)


def text() -> str:
    uses = [option for action in ACTIONS.values() for option in describe(action.options)]
    common = [option for option in dict.fromkeys(uses) if uses.count(option) >= _FEWEST_USES]
    sections = [_section(action, common) for action in ACTIONS.values()]
    return "\n\n".join([INTRODUCTION.rstrip(), "## Common options", _table(common), *sections]) + "\n"
