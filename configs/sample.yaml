# make demo: learn the rule behind data/sample. Paths are relative to this file.
neural_preds: ../neural_preds.txt
