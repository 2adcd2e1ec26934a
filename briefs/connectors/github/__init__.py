"""GitHub: pull requests as a source, and comments on an issue as a destination."""

from briefs.config.settings import Setting, address

TOKEN = Setting("GITHUB_TOKEN", secret=True, example="github_pat_…", pattern=r"\b(?:gh[a-z]_|github_pat_)[\w-]+")
API_URL = Setting("GITHUB_API_URL", "https://api.github.com", read=address)
APP_ID = Setting("GITHUB_APP_ID")
APP_INSTALLATION_ID = Setting("GITHUB_APP_INSTALLATION_ID")
APP_PRIVATE_KEY_FILE = Setting("GITHUB_APP_PRIVATE_KEY_FILE")
