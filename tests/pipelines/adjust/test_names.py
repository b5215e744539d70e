"""What the names of columns in common tools' results say."""

import pytest

import hyptool
from hyptool import HyptoolError


@pytest.mark.parametrize(
    "name",
    [
        "logfoldchanges",  # scanpy
        "IncLevelDifference",  # rMATS
        "meth.diff",  # methylKit
        "log2fold_treated_control",  # DEXSeq
        "Fold",  # DiffBind
        "FoldEnrichment",  # clusterProfiler
        "Abundance Ratio",  # Proteome Discoverer
        "TWAS.Z",
        "Cohen's d",
        "waldPValue",
        "UNADJ",
        "pFDR",
    ],
)
def test_a_filter_on_a_result_is_refused(tmp_path, name):
    (path := tmp_path / "t.csv").write_text(f"{name},p\n0.5,0.01\n")
    with pytest.raises(HyptoolError, match="picks rows by their results"):
        hyptool.adjust_files(path, where=f"{name}>0")


@pytest.mark.parametrize("name", ["-lg(p)", "nlog10_p", "-10log10(p)"])
def test_a_logarithm_is_not_taken_for_p(tmp_path, name):
    (path := tmp_path / "t.csv").write_text(f"id,{name}\na,0.01\n")
    with pytest.raises(HyptoolError, match="only as a logarithm"):
        hyptool.adjust_files(path)
