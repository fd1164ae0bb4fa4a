from crowdgold_core.accounts.models.audit import AuditEvent
from crowdgold_core.accounts.models.credentials import ApiToken, OneTimeLink
from crowdgold_core.accounts.models.erasures import Erasure
from crowdgold_core.accounts.models.form_results import FormResult
from crowdgold_core.accounts.models.throttle import Attempt
from crowdgold_core.accounts.models.user import User

__all__ = ["ApiToken", "Attempt", "AuditEvent", "Erasure", "FormResult", "OneTimeLink", "User"]
