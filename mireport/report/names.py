"""What the report calls the codes of results.json."""

METHODS = {
    "ccfa": "Categorical CFA",
    "ccfa-wu": "Categorical CFA (Wu–Estabrook)",
    "grm": "Graded response (probit)",
    "grm-logit": "Graded response (logistic)",
    "lor": "Ordinal logistic regression",
    "linear": "Linear CFA",
    "tobit": "Tobit CFA",
    "alignment": "Alignment",
}
METHODS_IN_PROSE = {
    "ccfa": "categorical factor models with equal residual variances",
    "ccfa-wu": "categorical factor models identified step by step",
    "grm": "the normal-ogive graded response model",
    "grm-logit": "the logistic graded response model",
    "lor": "ordinal logistic regression",
    "linear": "linear factor models",
    "tobit": "Tobit factor models",
}
# What the Method paragraph says was fitted, where a likelihood decides.
LIKELIHOOD_MODELS = {
    "grm": "normal-ogive graded response models",
    "grm-logit": "logistic graded response models",
    "linear": "linear confirmatory factor models",
    "tobit": "Tobit factor models",
}
SOURCES = {
    "ccfa": "chang-2017",
    "ccfa-wu": "wu-2016",
    "grm": "samejima-1969",
    "grm-logit": "samejima-1969",
    "lor": "choi-2011",
    "linear": None,
    "tobit": "koziol-2018",
}
# For column heads and figures; the table of methods explains them.
SHORT_METHODS = {
    "ccfa": "CCFA",
    "ccfa-wu": "CCFA-Wu",
    "grm": "GRM",
    "grm-logit": "GRM-logit",
    "lor": "LoR",
    "linear": "Linear",
    "tobit": "Tobit",
    "alignment": "Alignment",
}
HYPOTHESES = {
    "residuals": "residual variances",
    "second-order-loadings": "second-order loadings",
    "factor-intercepts": "factor intercepts",
}
SECOND_ORDER_LEVELS = {
    "metric": "first-order metric",
    "metric-2": "second-order metric",
    "scalar": "first-order scalar",
    "scalar-2": "second-order scalar",
}
CRITERIA = {
    "chisq": "Δχ²",
    "lrt": "LRT",
    "delta_rmsea": "ΔRMSEA",
    "delta_cfi": "ΔCFI",
    "combined": "Combined",
    "delta_r2": "ΔR²",
    "any_item": "Any item",
    "any_item_delta_r2": "Any item with ΔR²",
}
CORRECTIONS = {"bonferroni": "Bonferroni", "holm": "Holm", "bh": "Benjamini–Hochberg"}
BASES = {
    "observed": "Observed total score",
    "scalar": "Latent, scalar model",
    "strict": "Latent, strict model",
    "partial": "Latent, partial model",
    "full-information": "Latent, full information",
}
FINDINGS = {
    "higher": "Higher",
    "lower": "Lower",
    "equivalent": "Equivalent",
    "depends-on-items": "Depends on the items",
    "imprecise": "Imprecise",
    None: "None",
}
RELEVANCE = {"negligible": "Negligible", "matters": "Large enough to matter", "unclear": "Neither"}
SHAPES = {"symmetric": "Symmetric", "floor": "Floor", "ceiling": "Ceiling", "l-shaped": "L-shaped"}
SUITABILITY = {"suits": "Suits", "caution": "With caution", "unsuited": "Unsuited"}
ITEM_VERDICTS = {True: "No evidence", False: "Differs", None: "Undecided"}
YES_NO = {True: "Yes", False: "No", None: "Undecided"}
