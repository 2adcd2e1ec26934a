"""The stand-in for GitHub's GraphQL and REST APIs."""
