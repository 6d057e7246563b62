"""The base of everything that is read from or written as JSON."""

from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Model(BaseModel):
    # Deferred, so that a run pays only for the models that it uses.
    model_config = ConfigDict(frozen=True, alias_generator=to_camel, validate_by_name=True, defer_build=True)

    def to_json(self) -> dict[str, Any]:
        """The public form: JSON values under camelCase keys."""
        return self.model_dump(mode="json", by_alias=True)
