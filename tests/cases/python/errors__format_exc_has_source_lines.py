import traceback
import warnings


def main():
    try:
        {}["absent"]
    except KeyError:
        text = traceback.format_exc()
    assert '{}["absent"]' in text and text.endswith("KeyError: 'absent'\n"), text
    with warnings.catch_warnings(record=True) as caught:
        warnings.warn("careful", stacklevel=1)
    assert str(caught[0].message) == "careful"
    return True
