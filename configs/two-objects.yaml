# The language of data/lang/two-objects: its modes allow two objects, attributes and closeby.
neural_preds: ../neural_preds.txt
lang: ../data/lang/two-objects
