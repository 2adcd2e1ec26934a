"""`daybook demo`: the whole product on the sandbox, in a folder that ends with it."""
