"""Every public name is in the manual and fully documented, and its examples run."""

import doctest
import inspect
import re
from annotationlib import Format
from pathlib import Path

import pytest

import elogit

API_PAGE = (Path(__file__).parent.parent / "book" / "reference" / "api.md").read_text("utf-8")


def list_public_functions():
    for name in elogit.__all__:
        value = getattr(elogit, name)
        if inspect.isfunction(value):
            yield pytest.param(value, id=name)
        elif inspect.isclass(value):
            for method_name, method in inspect.getmembers(value, inspect.isfunction):
                is_private = method_name.startswith("_") or ":meta private:" in str(method.__doc__)
                if not is_private and method.__module__.startswith("elogit"):
                    yield pytest.param(method, id=f"{name}.{method_name}")


def test_the_api_page_lists_every_public_name():
    assert set(re.findall(r"(?:function|class|data):: elogit\.(\w+)\n", API_PAGE)) == set(
        elogit.__all__
    )


@pytest.mark.parametrize("function", list(list_public_functions()))
def test_a_public_function_documents_each_argument(function):
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters
    documented = re.findall(r"^    \**(\w+):", inspect.getdoc(function), re.MULTILINE)
    assert parameters.keys() - {"self", *documented} == set()


@pytest.mark.slow
@pytest.mark.parametrize(
    "function",
    [param for param in list_public_functions() if ">>>" in str(param.values[0].__doc__)],
)
def test_a_docstring_example_runs(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = inspect.unwrap(function).__globals__ | {"elogit": elogit}
    test = doctest.DocTestParser().get_doctest(
        function.__doc__, namespace, function.__name__, None, 0
    )
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    assert runner.run(test).failed == 0
