#include "services/user-verifier/app_api.h"
#include "services/user-verifier/app_keys.h"
#include "services/user-verifier/audit.h"
#include "services/user-verifier/consent.h"
#include "services/user-verifier/error_page.h"
#include "services/user-verifier/forms.h"
#include "services/user-verifier/grants.h"
#include "services/user-verifier/landing.h"
#include "services/user-verifier/page.h"
#include "services/user-verifier/signin.h"
#include "services/user-verifier/verifier.h"

/* Handlers check the session, since the request or link at hand decides which one is needed. */
const struct route verifier_routes[] = {
    {"GET", "/", guard_anyone, landing_show, NULL},
    {"GET", "/auth/style.css", guard_anyone, page_show_stylesheet, NULL},
    {"GET", "/auth/error", guard_anyone, error_page_show, NULL},

    {"GET", "/auth/signin/{source}/callback", guard_anyone, signin_finish, NULL},
    {"POST", "/auth/switch", forms_guard, signin_switch_account, NULL},
    {"POST", "/auth/signout", forms_guard, signin_sign_out, NULL},

    {"GET", "/auth/consent", guard_anyone, consent_show_page, NULL},
    {"POST", "/auth/consent", forms_guard, consent_decide, NULL},

    {"GET", "/auth/connect", guard_anyone, grants_show_link, NULL},
    {"POST", "/auth/connect", forms_guard, grants_decide_link, NULL},
    {"GET", "/auth/callback/{provider}", guard_anyone, grants_take_callback, NULL},
    {"GET", "/auth/verify", guard_anyone, grants_verify, NULL},
    {"GET", "/auth/continue", guard_anyone, grants_continue, NULL},

    {"POST", "/v1/auth/confirm_user", app_keys_guard, app_api_confirm_user, NULL},
    {"GET", "/v1/auth/status", app_keys_guard, app_api_show_status, NULL},
    {0},
};

/* By path and not by route, so that a program gets JSON for a wrong method or path too. */
void verifier_render_error(struct request *req, const struct error *error)
{
    if (text_starts_with(req->path, "/v1/auth/")) {
        app_api_render_error(req, error);
    } else {
        audit_report_error(req, error);
        error_page_render(req, error);
    }
}
