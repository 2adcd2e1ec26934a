#!/bin/sh
# Hand each report in one folder to a partner's drop folder, once. The partner takes files away, so a
# missing file does not mean that it was never delivered. In a crontab:
#
#   0 2 * * * PATH=$HOME/daybook/bin:$PATH $HOME/upload_reports.sh $HOME/reports /mnt/partner
set -u
export REPORTS="$1" DROP="$2"
status=0

for report in "$REPORTS"/*.csv; do
  [ -f "$report" ] || continue
  NAME=$(basename "$report")
  export NAME
  daybook once uploads "report/$NAME" \
    --find 'test -f "$DROP/$NAME" && echo "$DROP/$NAME"' \
    -- sh -c 'cp "$REPORTS/$NAME" "$DROP/.$NAME" || exit 75  # the partner has seen nothing yet
              mv "$DROP/.$NAME" "$DROP/$NAME"' || status=$?
done

exit "$status"
