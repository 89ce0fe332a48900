"""What an option is, and how its value is checked."""

import dataclasses
import numbers
import re
import typing
from collections.abc import Iterable
from dataclasses import MISSING, dataclass
from typing import Any

from q2_batchcorrect.errors import InputError, listed

_KIND_NAMES = {str: "text", int: "a whole number", float: "a number", bool: "True or False", list: "a list of names"}
_TRUTHS = {"true": True, "false": False}


@dataclass(frozen=True)
class Option:
    name: str
    kind: type  # str, int, float, bool, or list for a list of text
    default: Any  # MISSING if the option is required
    help: str
    choices: tuple[str, ...] = ()
    minimum: float | None = None
    maximum: float | None = None
    names_columns: bool = False
    excludes: tuple[str, ...] = ()  # Options that must stay at their defaults if this one is set.
    in_qiime: bool = True
    needs: tuple[str, Any] | None = None  # An option, and the value without which this one means nothing.

    @property
    def required(self) -> bool:
        return self.default is MISSING

    def checked(self, value: Any) -> Any:
        """The value in this option's type."""
        if value is None and self.default is None:
            return None
        if self.required and self.kind is list and (value is None or not self._converted(value)):
            raise InputError(f"Give {self.name}. {self.help}")
        value = self._converted(value)
        if self.choices and self.kind is list:
            value = list(dict.fromkeys(map(self._chosen, value)))
        elif self.choices:
            value = self._chosen(value)
        if self.minimum is not None and not value >= self.minimum:
            raise InputError(f"{self.name} must be at least {self.minimum}, not {value}.")
        if self.maximum is not None and not value <= self.maximum:
            raise InputError(f"{self.name} must be at most {self.maximum}, not {value}.")
        return value

    def parsed(self, text: str) -> Any:
        """The value that a user typed."""
        if self.kind is list:
            return text.split(",")
        try:
            return _TRUTHS[text.lower()] if self.kind is bool else self.kind(text)
        except (KeyError, ValueError):
            raise InputError(f"{self.name} must be {_KIND_NAMES[self.kind]}, not '{text}'.") from None

    def _chosen(self, value: str) -> str:
        """A choice may be typed with a hyphen, an underscore or neither, in any letter case."""
        for choice in self.choices:
            if re.sub("[-_ ]", "", choice).casefold() == re.sub("[-_ ]", "", value).casefold():
                return choice
        raise InputError(f"{self.name} cannot be '{value}'. Choose from {listed(self.choices, most=30)}.")

    def _converted(self, value: Any) -> Any:
        if self.kind is list:
            items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
            return list(dict.fromkeys(map(str, items)))
        fits = {
            str: value is not None and (isinstance(value, str) or not isinstance(value, Iterable)),
            int: isinstance(value, numbers.Integral) and not isinstance(value, bool),
            float: isinstance(value, numbers.Real) and not isinstance(value, bool),
            bool: value in (True, False),
        }
        if not fits[self.kind]:
            raise InputError(f"{self.name} must be {_KIND_NAMES[self.kind]}, not {value!r}.")
        return self.kind(value)


def option(help: str, default: Any = MISSING, **details: Any) -> Any:
    """Declare a field of an `Options` class. The details are those of `Option`."""
    return dataclasses.field(default=default, metadata={"help": help, **details})


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checked values for the options that a subclass declares."""

    def __post_init__(self) -> None:
        options = describe(type(self))
        for declared in options:
            object.__setattr__(self, declared.name, declared.checked(getattr(self, declared.name)))
        given = {declared.name: declared for declared in options if getattr(self, declared.name) != declared.default}
        for name, declared in given.items():
            for other in declared.excludes:
                if other in given:
                    raise InputError(f"{name} and {other} exclude each other. Leave one of them out.")
            if declared.needs:
                other, value = declared.needs
                if getattr(self, other) != value:
                    raise InputError(f"{name} needs {other}={value!r}. Set that, or leave it out.")


def describe(options: type[Options]) -> tuple[Option, ...]:
    """The options of a class, required ones first."""
    fields = dataclasses.fields(options)
    found = (Option(field.name, _kind(field.type), field.default, **field.metadata) for field in fields)
    return tuple(sorted(found, key=lambda declared: not declared.required))


def _kind(annotation: Any) -> type:
    if type(None) in typing.get_args(annotation):
        annotation = typing.get_args(annotation)[0]
    return typing.get_origin(annotation) or annotation
