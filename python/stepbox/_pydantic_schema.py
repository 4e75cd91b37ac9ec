"""The JSON Schema of a pydantic model, in a form that can stand inside another schema."""

import re
from typing import Any

_LOOKAROUND = re.compile(r"\(\?<?[=!]")


def model_schema(model: Any, is_result: bool) -> dict[str, Any]:
    if is_result:
        by_alias = bool(model.model_config.get("serialize_by_alias"))
        schema = model.model_json_schema(mode="serialization", by_alias=by_alias)
    else:
        schema = model.model_json_schema()
    inlined: dict[str, Any] = _Inliner(schema.get("$defs", {}), is_result).schema(schema, ())
    return inlined


class _Inliner:
    """Writes references out, and leaves out what only pydantic can check. The model still checks all of it."""

    def __init__(self, definitions: dict[str, Any], is_result: bool) -> None:
        self._definitions = definitions
        self._is_result = is_result

    def schema(self, given: Any, within: tuple[str, ...]) -> Any:
        if not isinstance(given, dict):
            return given
        kept: dict[str, Any] = {}
        name = given.get("$ref", "").removeprefix("#/$defs/")
        if name in self._definitions and name not in within:
            kept = self.schema(self._definitions[name], (*within, name))
        for key, value in given.items():
            if key in ("$ref", "$defs", "title", "discriminator") or (key == "pattern" and _LOOKAROUND.search(value)):
                continue
            if key in ("properties", "patternProperties"):
                kept[key] = {field: self.schema(inner, within) for field, inner in value.items()}
            elif key in ("items", "additionalProperties", "propertyNames"):
                kept[key] = self.schema(value, within)
            elif key in ("anyOf", "oneOf", "allOf", "prefixItems"):
                # Where a cycle is cut, anything fits, and `oneOf` would refuse a value for fitting twice.
                kept[key.replace("oneOf", "anyOf")] = [self.schema(inner, within) for inner in value]
            else:
                kept[key] = value
        if kept.get("format") == "binary" and not self._is_result:
            # Lengths count bytes, and the schema is checked against their base64 text.
            kept = {key: value for key, value in kept.items() if key not in ("format", "minLength", "maxLength")}
            kept["contentEncoding"] = "base64"
        return kept
