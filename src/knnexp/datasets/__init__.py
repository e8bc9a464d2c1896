"""K-NN on a real data set: whether it beats guessing, and whether the curse applies.

The workflow has four steps. Each starts in the module that is named first.

1. Read: `reading/` turns a file into `records.Data`, and `leaks` decides how its rows are split.
2. Score: `split_scores` runs each estimator on the `splits`.
3. Describe: `description` measures the `geometry`, and compares K-NN with its `rivals`.
4. Tabulate: `profile` pools the scores and gives the verdict, which `findings` puts into words.
"""
