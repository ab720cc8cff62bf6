# The rule is known; only the radius of closeby is learned, from a start that is far too wide.
neural_preds: ../neural_preds.txt
rules: ../data/sample/rules.pl
thresholds: {closeby: 0.35}
