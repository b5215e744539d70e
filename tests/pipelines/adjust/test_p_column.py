"""Which column holds the p-values, for the headers that real programs write."""

import pytest

import hyptool
from hyptool import HyptoolError
from hyptool.pipelines.adjust.names import is_any_p


@pytest.fixture
def adjusted(tmp_path):
    def run(header, **options):
        names = header.split(",")
        (path := tmp_path / "t.csv").write_text(header + "\n" + ",".join(["0.5"] * len(names)))
        return hyptool.adjust_files(path, **options)

    return run


@pytest.mark.parametrize(
    ("header", "column"),
    [
        ("baseMean,log2FoldChange,stat,pvalue,padj", "pvalue"),  # DESeq2
        ("logFC,t,P.Value,adj.P.Val,B", "P.Value"),  # limma
        ("p_val,avg_log2FC,pct.1,pct.2,p_val_adj", "p_val"),  # Seurat
        ("names,scores,pvals,pvals_adj", "pvals"),  # scanpy
        ("chr,ps,af,beta,se,logl_H1,p_wald", "p_wald"),  # GEMMA
        ("BETA,SE,p.value,p.value.NA,Is.SPA", "p.value"),  # SAIGE
        ("BP,BETA,P_BOLT_LMM_INF", "P_BOLT_LMM_INF"),
        ("variant_id,af,pval_nominal,slope", "pval_nominal"),  # tensorQTL
        ("phe_id,adj_beta_pval", "adj_beta_pval"),  # QTLtools
        ("NES,NOM p-val,FDR q-val,FWER p-val", "NOM p-val"),  # GSEA
        ("t,df,Sig. (2-tailed),Adj. Sig.", "Sig. (2-tailed)"),  # SPSS
        ("T,p-unc,p-corr,p-adjust", "p-unc"),  # pingouin
        ("coef,p,-log2(p)", "p"),  # lifelines
        ("pH,p53,logP,sig,lrt-pvalue,p_adj", "lrt-pvalue"),
        ("p unadjusted,p Bonferroni,p (Holm),p_fdr", "p unadjusted"),
    ],
)
def test_the_p_column_is_found(adjusted, header, column):
    found = adjusted(header)
    assert (found.column, found.scale) == (column, "p")


def test_perseus_gives_minus_log10_p(adjusted):
    found = adjusted("-Log Student's T-test p-value A_B,Student's T-test q-value A_B,Difference")
    assert (found.column, found.scale) == ("-Log Student's T-test p-value A_B", "neglog10")


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("beta,p_wald,p_lrt,p_score,p_adj", "from: p_wald, p_lrt, p_score.$"),
        ("neg|p-value,neg|fdr,pos|p-value", r"from: neg\|p-value, pos\|p-value.$"),
        ("pvalue,beta,p_perm,p_beta", "permutation.* from: pvalue, p_perm, p_beta.$"),
        ("pval_nominal,pval_beta,qval,pval_nominal_threshold", "from: pval_nominal, pval_beta.$"),
        ("nom_pval,adj_emp_pval,adj_beta_pval", "from: nom_pval, adj_emp_pval, adj_beta_pval.$"),
        ("npval,slope,ppval,bpval", "from: npval, ppval, bpval.$"),
        ("SNP,P,EMP1,EMP2", "from: P, EMP1.$"),
        ("t,Sig.,F,Sig.", r"from: 2 \(Sig.\), 4 \(Sig.\).$"),
        ("logFC,padj,FDR", "adjusted already.*: padj, FDR"),
        ("id,log p", "`scale`"),
        ("id,score", "from: id, score.$"),
    ],
)
def test_a_doubtful_p_column_is_refused(adjusted, header, message):
    with pytest.raises(HyptoolError, match=message):
        adjusted(header)


def test_the_summary_lists_the_columns_passed_over(adjusted):
    assert adjusted("P,p_hwe,p_adj").notes == (
        "Other columns that may hold p-values: p_hwe. To correct one of them instead, use `column`.",
    )
    assert adjusted("P,p_hwe,p_adj", column="P").notes == ()


def test_names_of_any_kind_of_p():
    assert all(map(is_any_p, ["p", "padj", "adj.P.Val", "FDR", "q", "q-value", "BONF", "Welch p", "EMP2"]))
    assert not any(map(is_any_p, ["adjuvant", "pH", "pos", "BP", "baseMean", "beta", "status", ""]))
