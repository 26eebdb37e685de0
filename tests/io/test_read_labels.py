from pathlib import Path

import pandas as pd
import pytest

from entrosift.io import read, read_labels


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved("by_column.csv", ",01,02,03\nu,1,2,3\nv,4,5,6\n")
    saved("by_row.csv", ",u,v\n01,1,4\n02,2,5\n03,3,6\n")


def saved(name, text):
    Path(name).write_text(text)
    return name


@pytest.mark.parametrize("table", ["by_column.csv", "by_row.csv"])
@pytest.mark.parametrize(
    "text",
    [
        "id,kind\n03,z\n01,x\n02,y\n",
        "id;kind\n03;z\n01;x\n02;y\n04;x\n",
        '"kind"\n"03"\t"z"\n"01"\t"x"\n"02"\t"y"\n',
        '"","sample","kind"\n"1","03","z"\n"2","01","x"\n"3","02","y"\n',
        "Study 7,\n\nid,kind\n03,z\n01,x\n02,y\n",
        "04,x\n03,z\n01,x\n02,y\n",
    ],
)
def test_labels_are_matched_by_id_and_settle_the_orientation(table, text):
    dataset = read(table, labels=saved("labels.csv", text))
    assert dataset.X.tolist() == [[1, 4], [2, 5], [3, 6]]
    assert list(dataset.labels().items()) == [("01", "x"), ("02", "y"), ("03", "z")]


def test_labels_from_pandas():
    series = pd.Series(["z", "x", "y"], ["03", "01", "02"], dtype="category")
    assert read("by_row.csv", labels=series).labels().tolist() == ["x", "y", "z"]
    frame = pd.DataFrame({"kind": series, "dose": [3, 1, 2]})
    assert read("by_row.csv", labels=frame, label_column="dose").labels().tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (["1", "2", "3"], r"\('1', '2', '3'\) match neither.*'01', '02', '03'"),
        (["01", "02", "3"], "without a label: '03'; labels without a sample: '3'"),
        (["01", "02", "03", "01"], "'01' is repeated in the labels"),
        (["01", "02", "03", "u", "v"], "cannot tell"),
    ],
)
def test_ids_that_do_not_match(ids, message):
    with pytest.raises(ValueError, match=message):
        read("by_row.csv", labels=pd.Series("x", ids))


def test_row_numbers_do_not_match_a_longer_list_by_accident():
    saved("bare.csv", "g1,g2\n0.5,1\n1.5,2\n")
    with pytest.raises(ValueError, match="labels without a sample: '2'"):
        read("bare.csv", labels=pd.Series(["x", "y", "x"]))


def test_a_column_is_chosen_among_several():
    path = saved("pheno.tsv", "id\tsex\tage\n01\tM\t5\n02\tF\tNA\n03\tF\t7\n")
    assert read_labels(path, "sex").to_dict() == {"01": "M", "02": "F", "03": "F"}
    assert read_labels(path, "age").isna().tolist() == [False, True, False]
    assert list(read("by_row.csv", labels=path).annotations) == ["sex", "age"]
    with pytest.raises(ValueError, match=r"pheno.tsv: .*--label-column.*'sex', 'age'"):
        read_labels(path)
    with pytest.raises(ValueError, match=r"pheno.tsv: no annotation is 'stage'"):
        read("by_row.csv", labels=path, label_column="stage")


@pytest.mark.parametrize("option", ["labels", "label_column"])
@pytest.mark.parametrize(
    "text",
    ["id,u,relapse,v\na,1,0,4\nb,2,1,5\n", "id,a,b\nu,1,2\nrelapse,0,1\nv,4,5\n"],
    ids=["column", "row"],
)
def test_numeric_labels_leave_the_matrix(text, option):
    dataset = read(saved("own.csv", text), **{option: "relapse"})
    assert dataset.to_frame().to_dict("list") == {"u": [1, 2], "v": [4, 5]}
    assert dataset.labels().to_dict() == {"a": 0, "b": 1}


def test_labels_that_name_nothing():
    with pytest.raises(ValueError, match="no row, column or file is named 'kind'"):
        read("by_row.csv", labels="kind")
    with pytest.raises(FileNotFoundError):
        read("by_row.csv", labels="absent.cls")


@pytest.mark.parametrize("labels", ["T N T", "0 1 0", "1 2 1", "t\tn\tt", "p q\np"])
def test_cls_labels_go_by_position(labels):
    path = saved("classes.CLS", f"3 2 1\r\n# T N\r\n{labels}\r\n")
    assert read_labels(path).tolist() == ["T", "N", "T"]
    assert read("by_column.csv", labels=path).labels().to_dict() == {
        "01": "T",
        "02": "N",
        "03": "T",
    }


def test_cls_numbers_that_tools_read_differently_give_a_warning():
    with pytest.warns(UserWarning, match="order of appearance"):
        assert read_labels(saved("c.cls", "3 2 1\n#T N\n1 0 0\n")).tolist() == ["N", "T", "T"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("4 2 1\n# T N\nT N T\n", "line 1 declares 4 samples"),
        ("4 2 1\n# T N\nT N T N\n", "has 3 samples, but c.cls has 4"),
        ("3 2 1\n# T N\nT M T\n", "line 3: the labels"),
        ("#numeric\n#age\n1 2 3\n", "continuous"),
        ("16777217 2 1\n# T N\nT N\n", "past the limit"),
    ],
)
def test_faulty_cls(text, message):
    with pytest.raises(ValueError, match=message):
        read("by_row.csv", labels=saved("c.cls", text), samples_in="rows")
