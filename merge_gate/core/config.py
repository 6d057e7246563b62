"""`.merge-gate.toml`."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from merge_gate.core.errors import did_you_mean, explain_validation

CONFIG_PATH = ".merge-gate.toml"

Patterns = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
LOWER_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, str_strip_whitespace=True, alias_generator=lambda name: name.replace("_", "-"), defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = [str(field.alias) for field in cls.model_fields.values()]
        table = {}
        for key, value in given.items():
            name = key.strip().lower().replace("_", "-")
            if name not in known:
                raise ValueError(f"unknown key '{key}'.{did_you_mean(name, known) or ' Known: ' + ', '.join(known)}")
            if name in table:
                raise ValueError(f"'{name}' is given twice")
            table[name] = value
        return table


class ConflictsConfig(Section):
    regenerate: dict[str, Annotated[str, Field(min_length=1)]] = {}


class ValidateConfig(Section):
    build: str | None = None
    test: str | None = None
    timeout: float = Field(default=1800, gt=0)
    allow_markers: Patterns = []
    undone: Annotated[Literal["warn", "fail", "off"], LOWER_CASE] = "warn"


class LandRule(Section):
    branches: Patterns
    base: str | None = None
    paths: Patterns | None = None
    auto: bool = False


class LandConfig(Section):
    rule: list[LandRule] = []


class CleanupConfig(Section):
    keep: Patterns = []


class Config(Section):
    conflicts: ConflictsConfig = Field(default_factory=ConflictsConfig.model_construct)
    validation: ValidateConfig = Field(default_factory=ValidateConfig.model_construct, alias="validate")
    land: LandConfig = Field(default_factory=LandConfig.model_construct)
    cleanup: CleanupConfig = Field(default_factory=CleanupConfig.model_construct)


def parse_config(content: bytes) -> tuple[Config, list[str]]:
    """The config and its faults. A faulty key gets its default, and the sound ones still hold."""
    if not content:  # the usual case, for which no parser is imported and no validator built
        return Config.model_construct(), []
    import tomllib

    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        return Config(), ["it is not UTF-8 text"]
    except tomllib.TOMLDecodeError as error:
        return Config(), [f"it is not valid TOML: {error}"]
    sound: dict[str, Any] = {}
    faults = []
    for name, section in document.items():
        has_keys = isinstance(section, dict) and section
        for part in [{key: value} for key, value in section.items()] if has_keys else [section]:
            tried = sound | {name: sound[name] | part if name in sound else part}
            try:
                Config.model_validate(tried)
            except ValidationError as error:
                faults.append(explain_validation(error, {}))
            else:
                sound = tried
    return Config.model_validate(sound), list(dict.fromkeys(faults))
