"""A language model's advice on a brief's lines. The model advises, and the ledger decides. docs/model.md is the guide.

    counsel = consulting.consult(occasion, run, shortfalls, connectors)
    material = collecting.gather(..., counsel.amendments)
    draft = counsel.worded(drafting.draft(material, ...), material)

`consulting` asks about what is new and stores the answers. `limits` says what an answer may change. `asking` packs
conversations into calls, `prompt` words a call, and `client` makes it. Only `client` imports the `model` extra.
"""
