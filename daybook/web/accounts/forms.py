from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, BaseUserCreationForm, PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User

from daybook.web.accounts import people

PASSWORD_ADVICE = "At least 10 characters. A few unrelated words work well."


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": "That name and password do not match an active account.",
    }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].label = "Name"

    def clean_username(self) -> str:
        typed: str = self.cleaned_data["username"]
        return person.username if (person := people.find(typed)) else typed.lower()


def _reword(password: forms.Field, again: forms.Field) -> None:
    password.help_text = PASSWORD_ADVICE
    again.label, again.help_text = "The same again", ""


class NewPasswordForm(SetPasswordForm):  # type: ignore[type-arg]  # generic only in the stubs
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _reword(self.fields["new_password1"], self.fields["new_password2"])


class ChangePasswordForm(NewPasswordForm, PasswordChangeForm):
    pass


class FirstAdminForm(BaseUserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["username"]
        labels = {"username": "Your name"}
        help_texts = {"username": "You sign in with it, and your decisions carry it. No spaces."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _reword(self.fields["password1"], self.fields["password2"])
