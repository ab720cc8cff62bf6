# Few labels, many unlabelled images, and what is known about the red-triangle pattern.
neural_preds: ../neural_preds.txt
objective: ltn
kb: ../data/knowledge/red-triangle.kb
