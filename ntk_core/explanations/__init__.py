"""SHAP values, effects, counterfactuals and precedents."""
