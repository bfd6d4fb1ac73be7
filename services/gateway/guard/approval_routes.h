/* What the verifier's approval page asks of the gateway. The table is declared in gateway.h. */
#pragma once

void approval_routes_declare_metrics(void);
