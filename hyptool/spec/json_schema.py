"""The JSON Schema of a spec, built from the registries of keys, rules and families."""

from typing import Any

from hyptool.decision.arms.model import ARMS, TEST_NAMES
from hyptool.decision.criteria import CRITERIA
from hyptool.decision.vocabulary import Costs, Priors, Tail
from hyptool.probability import family as registry
from hyptool.probability.family import Parameter, family, family_names
from hyptool.spec.choices import MOST_CHOICES
from hyptool.spec.keys import KEYS
from hyptool.spec.stages import STAGE_KEYS
from hyptool.tables.read.options import DECIMAL_MARKS

Schema = dict[str, Any]
NUMBER: Schema = {"$ref": "#/$defs/number"}
LAW: Schema = {"$ref": "#/$defs/distribution"}
SCALAR: Schema = {"type": ["string", "number", "boolean", "null"]}


def _object(properties: Schema, required: tuple[str, ...] = ()) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _parameter(parameter: Parameter) -> Schema:
    structured = {
        registry.PMF: {"type": "object", "additionalProperties": NUMBER},
        registry.LAWS: _list(LAW),
        registry.NUMBERS: _list(NUMBER),
        registry.MATRIX: _list(_list(NUMBER)),
        registry.WORDS: _list(SCALAR),
    }
    return {"description": parameter.domain.wording} | structured.get(
        parameter.domain, {"anyOf": [NUMBER, LAW]}
    )


def _family(name: str) -> Schema:
    parameters = family(name).parameters
    properties = {key: _parameter(each) for each in parameters for key in (each.name, *each.alternatives)}
    needed = [
        {"oneOf": [{"required": [key]} for key in (each.name, *each.alternatives)]}
        for each in parameters
        if each.default is None
    ]
    described = {"dist": {"const": name, "description": family(name).summary}}
    return _object(described | properties, ("dist",)) | {"allOf": needed}


def spec_schema() -> Schema:
    """Return the schema of a whole spec."""
    rule = {"enum": list(CRITERIA)}
    choices = {"type": "object", "minProperties": 2, "maxProperties": MOST_CHOICES}
    shapes = {
        "name": SCALAR,
        "let": {"type": "object", "additionalProperties": NUMBER},
        "unknown": {"type": "object", "additionalProperties": LAW, "minProperties": 1, "maxProperties": 1},
        "h0": LAW,
        "h1": LAW,
        "features": {"type": "object", "additionalProperties": _object({"h0": LAW, "h1": LAW}, ("h0", "h1"))},
        "hypotheses": choices | {"additionalProperties": LAW},
        "actions": choices
        | {"additionalProperties": {"type": ["object", "null"], "additionalProperties": NUMBER}},
        "data": _object(
            dict.fromkeys(("file", "score", "label", "h1", "sheet"), SCALAR)
            | {
                "decimal": {"enum": list(DECIMAL_MARKS)},
                "probability": {"type": "boolean"},
                "cuts": _list(NUMBER),
                "columns": {"type": "object", "additionalProperties": _list(NUMBER)},
            }
        ),
        "arms": _object(dict.fromkeys(ARMS, LAW), ARMS),
        "test": {"enum": list(TEST_NAMES)},
        "priors": {"type": "object", "additionalProperties": NUMBER},
        "costs": _object(dict.fromkeys(Costs._fields, NUMBER), Costs._fields),
        "alpha": {"type": ["number", "string"]},
        "tail": {"enum": [tail.value for tail in Tail]},
        "approximation": {"enum": ["clt", "none"]},
        "rule": {"anyOf": [rule, _list(rule)]},
        "randomize": {"type": "boolean"},
        "reject": {"anyOf": [SCALAR, _list(SCALAR)]},
        "rate": {"type": "string"},
        "stages": {"anyOf": [{"const": 2}, _list(_object(dict.fromkeys(STAGE_KEYS, NUMBER), ("samples",)))]},
        "limit": {"anyOf": [NUMBER, _list(NUMBER)]},
    }
    scipy_law = {"type": "object", "properties": {"dist": {"pattern": r"^scipy\."}}, "required": ["dist"]}
    shorthand = {"type": "string", "pattern": r"^[A-Za-z][\w.]*\s*(\(.*\))?$", "examples": ["normal(0, 1)"]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "hyptool spec",
        **_object({key: {"description": meaning} | shapes.get(key, NUMBER) for key, meaning in KEYS.items()}),
        "anyOf": [{"required": [key]} for key in ("h0", "features", "hypotheses", "data", "arms")],
        "if": {"required": ["hypotheses"]},
        "else": {"properties": {"priors": _object(dict.fromkeys(Priors._fields, NUMBER))}},
        "$defs": {
            "number": {"type": ["number", "string"], "pattern": r"^[^=<>:;\[\]{}]+$"},
            "distribution": {"anyOf": [shorthand, *map(_family, family_names()), scipy_law]},
        },
    }
