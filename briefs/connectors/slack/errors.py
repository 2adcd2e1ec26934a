"""Slack's error codes that prove a request was not applied, each with its cause and how to mend it."""

from ledger.errors import Trouble
from ledger.models import Source

_NEW_TOKEN = "copy the Bot User OAuth Token from the Slack app's OAuth page into SLACK_BOT_TOKEN"
_REPORT = "please report this"

_GROUPS: list[tuple[str, str, str]] = [
    ("not_authed", "Daybook has no Slack token", _NEW_TOKEN),
    ("invalid_auth account_inactive token_revoked token_expired", "Slack does not accept Daybook's token", _NEW_TOKEN),
    ("not_allowed_token_type", "the Slack token is not a bot's", _NEW_TOKEN),
    (
        "team_not_found missing_argument",  # such a token must name a workspace in its calls
        "the Slack app seems to be installed for a whole organisation ({code})",
        "install it in one workspace",
    ),
    (
        "missing_scope",
        "the Slack app lacks a permission",
        "add the scope {needed} on the app's OAuth page and reinstall the app",
    ),
    ("not_in_channel", "the bot is not in the channel", "type /invite @{bot} in {place}"),
    (
        "channel_not_found",
        "the channel does not exist, or is private and the bot is not in it",
        "check the name, or type /invite @{bot} in {place}",
    ),
    ("method_not_supported_for_channel_type", "Slack does not allow it in that kind of channel", "choose another"),
    ("is_archived channel_is_archived", "the channel is archived", "unarchive {place}, or choose another"),
    (
        "user_not_found users_not_found user_disabled user_not_visible cannot_dm_bot invalid_user_combination",
        "that person cannot be reached",
        "check the member id {place}",
    ),
    ("messages_tab_disabled", "the Slack app cannot send direct messages", "turn on its Messages tab, under App Home"),
    (
        "access_denied accesslimited no_permission ekm_access_denied enterprise_is_restricted restricted_action "
        "restricted_action_read_only_channel restricted_action_thread_only_channel team_access_not_granted "
        "restricted_action_non_threadable_channel restricted_action_thread_locked app_access_restricted "
        "slack_connect_file_link_sharing_blocked slack_connect_canvas_sharing_blocked user_is_restricted "
        "slack_connect_lists_sharing_blocked two_factor_setup_required channel_is_limited_access",
        "the workspace's rules forbid it ({code})",
        "ask a Slack admin to allow the app in {place}",
    ),
    ("cannot_reply_to_message", "the post can no longer be replied to", "its lines will go into the next edition"),
    ("cant_update_message edit_window_closed", "the bot may not change that post", ""),
    ("user_not_in_channel", "that person is not in the channel", ""),
    ("not_enabled", "the Slack app has no Home tab", "turn it on, under App Home"),
    ("cant_delete_message", "the bot may not delete that post", "delete it by hand"),
    (
        "invalid_arguments invalid_arg_name invalid_array_arg invalid_blocks invalid_blocks_format invalid_charset "
        "invalid_form_data invalid_post_type missing_post_type invalid_metadata_format invalid_metadata_schema "
        "metadata_too_large metadata_must_be_sent_from_app msg_too_long msg_blocks_too_long no_text "
        "too_many_attachments invalid_ts_latest invalid_ts_oldest deprecated_endpoint method_deprecated "
        "invalid_limit invalid_types",
        "Slack refused the request ({code})",
        _REPORT,
    ),
    ("thread_not_found message_not_found", "the message is gone", ""),
]
_ENDED = {
    "channel_not_found": Source.Ended.GONE,
    "user_not_found": Source.Ended.GONE,
    "users_not_found": Source.Ended.GONE,
    "user_disabled": Source.Ended.GONE,
    "is_archived": Source.Ended.ARCHIVED,
    "channel_is_archived": Source.Ended.ARCHIVED,
}
_LASTING = {code: (cause, advice) for codes, cause, advice in _GROUPS for code in codes.split()}


class SlackTrouble(Trouble):
    code = ""
    may_be_applied = False


def known(code: str, *, place: str = "", bot: str = "daybook", needed: str = "") -> SlackTrouble | None:
    if code == "message_limit_exceeded":
        return passing("the workspace is over Slack's limit on messages", may_be_applied=False, code=code)
    if code not in _LASTING:
        return None
    facts = {"code": code, "place": place or "the channel", "bot": bot, "needed": needed or "that it names"}
    cause, advice = (text.format(**facts) for text in _LASTING[code])
    trouble = SlackTrouble(cause, advice, lasting=True)
    trouble.code, trouble.ended = code, _ENDED.get(code, "")
    return trouble


def passing(cause: str, *, may_be_applied: bool, code: str = "") -> SlackTrouble:
    trouble = SlackTrouble(cause, "Daybook will try again")
    trouble.code, trouble.may_be_applied = code, may_be_applied
    return trouble
