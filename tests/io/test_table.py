import pytest

from hybridopt.io.table import parse_table


@pytest.mark.parametrize(
    "content",
    [
        b"a,b\n1,2.5\n3,4\n",
        b"\xef\xbb\xbfa,b\r\n1,2.5\r\n\r\n3,4",
        b'"a"; "b"\n1; 2.5\n3; "4"\n;\n',
        b"a\tb\tnote, long\n1\t2.5\tx\n3\t4e0\t\n",
    ],
)
def test_common_forms_read_alike(content):
    assert parse_table(content, "t").numbers(["a", "b"]).tolist() == [[1, 2.5], [3, 4]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1,2\n3,4\n", "no header"),
        (b"a;b\n1,5;2\n", "'1,5', which is not a number"),
        (b"a,b\n1_0,2\n", "not a number"),
        (b"a,b\n\n1,\n", r"missing value at row 1 \(line 3\), column 'b'"),
        (b"a,a,b\n1,2,3\n", "several columns named 'a'"),
        ("a,b\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(content, message):
    with pytest.raises(ValueError, match=message):
        parse_table(content, "t").numbers(["a", "b"])
