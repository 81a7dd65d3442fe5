import ntk_core


def test_the_report_prints_each_step_with_its_reason_and_its_effect(binary, tmp_path, pdf_text):
    X, y = binary.X_new, binary.y_new
    merged = ntk_core.merge_nodes(binary.model, ntk_core.interpret(binary.model, X, y).merges[:2])
    model = ntk_core.correct(merged, "#Not *allowed*").drop_column("age")
    ntk_core.write_report(model, X, y, tmp_path / "r.pdf", sections=["summary", "trees"])
    text = pdf_text(tmp_path / "r.pdf")
    assert text.index("Merged node") < text.index("The column age was dropped")
    assert ntk_core.measure_impact(binary.model, merged, X, y).sentence in text
    assert "#Not *allowed*" in text
    assert "not fitted again" in text
