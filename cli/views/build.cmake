pmctap_embed(cli/report/style.inc views/page/style.css)
# In the order in which they run.
pmctap_embed(cli/report/scripts.inc views/page/elements.js views/page/groups.js views/page/verdict.js
             views/page/table.js views/page/roofline.js views/page/peaks.js views/page/sections.js
             views/page/wall.js views/page/timeline.js views/page/channels.js views/page/ranks.js
             views/page/main.js)
