"""The bundled specs work wherever they are copied."""

import pytest

from mireport.data.prepare import prepare
from mireport.errors import InputError
from mireport.spec.examples import copy_example, examples
from mireport.spec.load import load_spec


@pytest.mark.parametrize("name", examples())
def test_copy_is_complete(tmp_path, name):
    spec = load_spec(copy_example(name, tmp_path)[0])
    for path in filter(None, (spec.data.path, spec.extends, spec.report.logo, spec.report.templates)):
        assert path.is_relative_to(tmp_path) and path.exists()
    assert spec.data.path.name in (spec.data.path.parent / "README.md").read_text("utf-8"), "the data lack a credit"
    assert prepare(spec).groupings


def test_examples_share_a_folder_but_replace_no_edit(tmp_path):
    spec = copy_example("bfi-neuroticism", tmp_path)[0]
    copy_example("bfi-groupings", tmp_path)
    spec.write_text("title: Mine")
    with pytest.raises(InputError, match="would replace"):
        copy_example("bfi-neuroticism", tmp_path)
    assert spec.read_text() == "title: Mine"


def test_unknown_example(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'holzinger'"):
        copy_example("holtzinger", tmp_path)
