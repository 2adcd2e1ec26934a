"""What people wrote. A day is a working day of the month, from 0, and a time is on that day's clock."""

from daybook.sandbox.slack.workspace import forwarded, preview, table

# Day, time, channel, author and text; then each reply: minutes later, author and text.
THREADS: list[tuple[int, str, str, str, str, *tuple[tuple[int, str, str], ...]]] = [
    (0, "10:12", "platform-help", "greta", "Is staging meant to be this slow today?",
        (9, "ben", "That's my load test, sorry. Done by lunch.")),
    (0, "15:40", "platform-help", "femi", "Who can give me read access to the analytics replica?",
        (1130, "ana", "Done. Log out and in again.")),
    (1, "11:05", "deploys", "dev", "api 4.18 is out. Mostly the pagination fixes."),
    (1, "16:20", "platform-help", "chloe", "@ana could you look over the queue sizing doc before we order anything?",
        (1090, "ana", "Left comments. Two nodes is plenty.")),
    (2, "14:03", "incidents", "ben", "SEV2: checkout is returning 502s in eu-west",
        (6, "elif", "Started with the 13:55 ingress change."),
        (14, "ben", "Reverting that now."),
        (38, "elif", "Error rate is back to normal. Write-up to follow.")),
    (3, "10:30", "billing-ops", "greta", "Invoices for the annual plans went out, no bounces."),
    (3, "13:15", "platform-help", "femi", "How do I get a preview environment for a branch on a fork?"),
    (4, "11:45", "platform-help", "dev", "Anyone else seeing npm time out in CI?",
        (4, "chloe", "The mirror was restarting. Try again.")),
    (5, "15:10", "deploys", "chloe", "Rolled back web 2.31: the date picker breaks in Safari",
        (95, "chloe", "Fixed in 2.31.1, which is live.")),
    (6, "09:50", "platform-help", "greta", "A customer wants their audit log as CSV. Can we do that yet?",
        (1500, "dev", "Not from the UI, but I can run the export for you.")),
    (7, "12:25", "incidents", "elif", "@ana the ingress write-up is ready. Are you happy to own the second action?",
        (2900, "ana", "Yes, put me down for it.")),
    (8, "10:05", "billing-ops", "femi", "Why did the proration job run twice last night?",
        (1420, "ben", "A retry after a timeout. Nobody was charged twice.")),
    (9, "16:45", "deploys", "ben", "Postgres minor upgrade is done on both replicas."),
    (10, "11:20", "platform-help", "chloe", "Lunch and learn on tracing is at one, in the small room."),
    (11, "14:35", "platform-help", "femi", "Could someone raise the staging quota? The importer runs out of memory.",
        (2700, "elif", "Doubled it.")),
    (12, "17:02", "incidents", "dev", "Our email provider has an outage, so password resets are delayed",
        (25, "greta", "I've put a note on the status page."),
        (70, "dev", "They've recovered, and the backlog is sent.")),
    (13, "10:40", "deploys", "elif", "api 4.19 is out, with the new rate limits behind a flag."),
    (14, "13:30", "platform-help", "greta", "@ana do we have a date for SSO? Northwind asked again.",
        (1300, "ana", "End of the month, if the pilot goes well.")),
    (15, "15:55", "billing-ops", "greta", "Can someone check the refund for order 88213? It shows as pending."),
    (16, "11:10", "platform-help", "dev", "Is it safe to drop the old sessions table now?",
        (35, "ana", "Yes, nothing has read it for weeks.")),
    (17, "16:15", "deploys", "dev", "Rollback of api 4.20 under way: the index migration locks the orders table",
        (20, "dev", "Back on 4.19. I'll build the index concurrently.")),
    (18, "10:25", "platform-help", "chloe", "What's the right way to get a new secret into the worker pods?",
        (1480, "elif", "Add it to the vault path, and the sync picks it up.")),
    (19, "14:50", "platform-help", "femi", "Can we get a second sandbox account for the Northwind pilot?"),
    (20, "11:30", "billing-ops", "greta", "Reconciliation for last month is signed off."),
    (20, "13:42", "incidents", "elif", "SEV2: webhook deliveries are about 40 minutes behind",
        (5, "ben", "One customer's endpoint hangs and ties up the workers."),
        (18, "dev", "Moved them to their own queue."),
        (64, "elif", "Backlog is clear. Watching it overnight.")),
    (20, "15:05", "platform-help", "dev", "@ana are you OK with a 10 s timeout on webhooks? It's 60 today."),
    (20, "16:30", "platform-help", "greta", "Where can I see which customers were hit by the webhook delay?"),
    # What a brief should pass over.
    (6, "08:50", "platform-help", "ben", "Good morning! How was everyone's weekend?"),
    (9, "11:55", "platform-help", "femi", "lunch: thai or the sad salad place?", (3, "dev", "thai")),
    (16, "09:20", "deploys", "greta", "Huge thanks to @ana for the rate limits, customers love them"),
    (20, "09:10", "platform-help", "chloe", "Morning all!"),
    (20, "11:50", "platform-help", "ben", "Anyone up for tacos at lunch?"),
    (20, "12:10", "platform-help", "femi", "Does the starter plan include SSO?"),
    (20, "12:14", "platform-help", "greta", "@femi no, only business and up"),
    # What it should not, though one has no question mark and the other has replies.
    (19, "10:35", "platform-help", "elif", "The nightly export has failed three nights running and I can't see why",
        (40, "dev", "+1, same here")),
    (21, "08:20", "incidents", "ben", "SEV1: card payments are failing for all customers in the EU",
        (7, "elif", "Still investigating. The provider's status page is green.")),
]  # fmt: skip

# Day, time, channel, author, text and attachment.
ATTACHED = [
    (14, "15:15", "platform-help", "greta", "From Northwind. Can someone take a look?",
        forwarded("U0NORTHWIND", "Our CSV exports have been empty since Tuesday.")),
    (20, "10:15", "deploys", "elif", "Where this week's rollout stands",
        table(["Region", "Version", "State"], ["us-east", "4.21", "live"], ["ap-south", "4.19", "rolled back"])),
    (20, "14:20", "platform-help", "dev", "fyi https://github.example/acme/api/issues/980",
        preview("Why does the build hang on ARM?", "Could anyone look at this?")),
]  # fmt: skip

# Day, time, channel, and then a workflow's name, person and answer, or an email's subject and body.
FORMS = [(20, "15:35", "platform-help", "Ask Platform", "greta", "I need access to the billing dashboard")]
EMAILS = [(18, "13:05", "platform-help", "Your certificate expires soon", "Please renew api.acme.example by Friday.")]

# Day, time, text and how many times it fired.
ALERTS = [
    (2, "13:58", "[FIRING:1] HighErrorRate checkout eu-west", 9),
    (2, "14:40", "[RESOLVED] HighErrorRate checkout eu-west", 1),
    (12, "16:55", "[FIRING:1] MailQueueGrowing", 6),
    (12, "18:10", "[RESOLVED] MailQueueGrowing", 1),
    (17, "16:08", "[FIRING:1] SlowQueries orders", 4),
    (17, "16:35", "[RESOLVED] SlowQueries orders", 1),
    (20, "13:20", "[FIRING:1] QueueLag webhooks over 15 min", 14),
    (20, "14:45", "[RESOLVED] QueueLag webhooks over 15 min", 1),
    (20, "22:10", "[FIRING:1] DiskFilling db-replica-2 at 91%", 3),
]

# Repository, number, title, author, lines added and removed; then each step: day, time, what happened, and who.
# In a "stack" step, the last is the number of the pull request below.
PULLS: list[tuple[str, int, str, str, int, int, *tuple[tuple[int, str, str, str], ...]]] = [
    ("acme/api", 961, "Return a cursor from the orders list", "dev", 184, 40,
        (0, "10:00", "open", "ana"), (1, "09:40", "approve", "ana"), (1, "10:30", "merge", "")),
    ("acme/web", 412, "Replace the date picker", "chloe", 320, 505,
        (1, "14:00", "open", ""), (3, "11:00", "ask", "dev"), (4, "10:00", "approve", "dev"),
        (5, "13:00", "merge", "")),
    ("acme/api", 964, "Check ingress config before it is applied", "elif", 96, 8,
        (3, "15:30", "open", "ana"), (5, "11:00", "object", "ana"), (6, "14:00", "ask", "ana"),
        (7, "10:15", "approve", "ana"), (9, "10:00", "merge", "")),
    ("acme/api", 967, "Bump urllib3 from 2.5.0 to 2.6.1", "dependabot[bot]", 3, 3,
        (4, "09:30", "open", ""), (6, "10:00", "merge", "")),
    ("acme/api", 970, "Rate limits per API key", "ana", 412, 57,
        (10, "16:00", "open", "ben"), (11, "12:00", "fail", ""), (12, "10:00", "pass", ""),
        (12, "15:00", "approve", "ben"), (13, "10:00", "merge", "")),
    ("acme/web", 418, "Show failed payments on the account page", "femi", 143, 12,
        (12, "11:00", "open", ""), (14, "10:00", "ask", "chloe"), (15, "14:00", "approve", "chloe"),
        (16, "09:30", "merge", "")),
    ("acme/api", 975, "Drop the v1 token endpoint", "ben", 18, 640, (15, "13:00", "open", "ana")),
    ("acme/web", 423, "SSO settings page", "ana", 268, 31,
        (18, "11:30", "open", "chloe"), (20, "14:00", "object", "chloe")),
    ("acme/api", 978, "Build the orders index concurrently", "dev", 22, 9,
        (18, "10:00", "open", "elif"), (19, "11:00", "approve", "elif")),
    ("acme/web", 425, "Fix the focus trap in the invite dialog", "femi", 40, 12, (19, "15:20", "open", "")),
    ("acme/api", 979, "Reject v1 tokens at the gateway", "ben", 35, 4,
        (17, "10:00", "open", "elif"), (17, "10:01", "stack", "975"), (18, "09:30", "approve", "elif")),
    ("acme/api", 981, "Bump redis from 6.1.0 to 6.2.0", "dependabot[bot]", 2, 2, (19, "06:00", "open", "")),
    ("acme/web", 426, "Bump vite from 7.1.2 to 7.1.5", "dependabot[bot]", 9, 9, (19, "06:05", "open", "")),
    ("acme/api", 982, "Update dependency jinja2 to v3.1.7 [SECURITY]", "renovate[bot]", 2, 2,
        (20, "06:10", "open", "ana")),
]  # fmt: skip
