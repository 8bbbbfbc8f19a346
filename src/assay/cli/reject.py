from assay.cli.answer import answering
from assay.tasks.approve import reject

command = answering("reject", reject, "Stop a waiting or refused case (a person's command).")
