"""Damaged files give a matrix or a one-line ValueError. FUZZ_CASES sets how many are tried."""

import gzip
import os
import random
import warnings

import pytest

from entrosift.io import read, read_labels

N_CASES = int(os.environ.get("FUZZ_CASES", "400"))
SEEDS = {
    "x.csv": 'gene,A,B,C\nTP53,1.5,-2e-3,3\n"M,YC",4,,6.5\nVIM,7,8,NA\n',
    "x.tsv": "A\tB\tclass\nsample1\t1,5\t2\tu\nsample2\t3\t4,25\tv\n",
    "x.gct": "#1.3\n2\t2\t1\t1\nid\tname\tA\tB\ndose\tna\t1\t2\ng\tx\t1.5\t2\nh\ty\t3\t4\n",
    "geo.txt": '!Series_title\t"t"\n!Sample_characteristics_ch1\t"k: u"\t"k: v"\n'
    '!series_matrix_table_begin\n"ID_REF"\t"A"\t"B"\ng\t1\t2\n!series_matrix_table_end\n',
    "x.arff": "@relation r\n@attribute g numeric\n@attribute 'h i' real\n@attribute c {u,v}\n"
    "@data\n1,2,u\n{0 3, 2 v}\n?,4,v\n",
    "counts.txt": "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\ta.bam\tb.bam\n"
    "g\t1;1\t5;9\t7;11\t+;+\t6\t10\t20\nh\t2\t5\t7\t-\t3\t0\t4\n",
    "x.cls": "4 2 1\n# u v\n0 0 1 1\n",
    "labels.csv": "sample,type\nA,u\nB,v\n",
}
PIECES = [*"\t\n\r,;\"'{}#!@%-.e0 \0\\é", "NA", "9" * 30, "1e999", "\ufeff", "class"]


def damaged(text, chance):
    for _ in range(chance.randint(1, 4)):
        first = chance.randrange(len(text) + 1)
        stop = first + chance.choice([0, 0, 1, 1, 3, 20, 1000])
        piece = chance.choice(["", chance.choice(PIECES), text[chance.randint(0, first) : stop]])
        text = text[:first] + piece + text[stop:]
    data = bytearray(gzip.compress(text.encode()) if chance.random() < 0.1 else text.encode())
    if data and chance.random() < 0.1:
        data[chance.randrange(len(data))] = chance.randrange(256)
    return data


@pytest.mark.parametrize("name", SEEDS)
def test_damaged_files(tmp_path, name):
    chance, path, n_read = random.Random(name), tmp_path / name, 0
    for _ in range(N_CASES):
        path.write_bytes(damaged(SEEDS[name], chance))
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                if name in ("x.cls", "labels.csv"):
                    assert len(read_labels(path))
                else:
                    data = read(path)
                    assert data.X.shape == (len(data.annotations), len(data.genes))
            n_read += 1
        except ValueError as error:
            assert str(error).startswith(str(path)) and "\n" not in str(error)
    assert 0 < n_read < N_CASES
