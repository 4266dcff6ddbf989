// The one style sheet of the HTML pages. A colour is a class that sets --c.
#pragma once

#include <string_view>

namespace strait::report::html {

inline constexpr std::string_view kStyle = R"css(
:root{color-scheme:light dark;--page:#f1f4f8;--card:#fff;--ink:#17212f;--dim:#5b6878;--line:#dde3eb;--well:#f3f6f9}
@media(prefers-color-scheme:dark){
:root{--page:#0e141c;--card:#18212d;--ink:#e4eaf2;--dim:#97a4b5;--line:#2c3949;--well:#202b39}}
.blue{--c:#3478d4}.teal{--c:#17a398}.amber{--c:#eda32b}.violet{--c:#8a63d2}.pink{--c:#d866a8}
.green,.good{--c:#3c9d5b}.red,.bad{--c:#de4f45}.grey,.neutral{--c:#8794a5}.pale{--c:#8fb1d655}.dark{--c:var(--ink)}
*{box-sizing:border-box;print-color-adjust:exact}
body{margin:0;background:var(--page);color:var(--ink);font:14px/1.45 system-ui,sans-serif;overflow-wrap:anywhere}
header{display:flex;flex-wrap:wrap;gap:12px 40px;align-items:center;justify-content:space-between;color:#a9bdd6;
padding:18px max(20px,50% - 590px);background:linear-gradient(100deg,#0f2440,#124a63)}
header p{margin:0}header b{color:#fff}header p b{font-size:16px;margin-right:6px;color:#6fdccf}
h1{margin:2px 0 0;color:#fff;font:600 19px/1.3 ui-monospace,monospace}
.figures{display:flex;flex-wrap:wrap;gap:8px 28px;font-size:12px}.figures b{display:block;font-size:19px}
main{max-width:1220px;margin:auto;padding:2px 20px 24px}
section{min-width:0;margin-top:14px;padding:14px 20px 16px;background:var(--card);border:1px solid var(--line);
border-radius:10px;overflow-x:auto}
h2{margin:0 0 4px;font-size:16px}h3{margin:16px 0 4px;font-size:14px}
.pair{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(440px,100%),1fr));gap:0 14px}
.remark{margin:0 0 8px;color:var(--dim);font-size:12.5px}table+.remark,svg+.remark{margin-top:8px}
.verdict{margin:4px 0 8px}.verdict:before{content:"● ";color:var(--c)}
article{display:flex;gap:18px;margin:8px 0;padding:12px 16px;background:var(--well);border-radius:6px;
border-left:4px solid var(--c)}
aside{flex:0 0 118px;color:var(--dim);font-size:12px}aside b{display:block;color:var(--c);font-size:22px}
article h3{margin:0 0 5px;font-size:15px}article ul{margin:6px 0 0;padding-left:18px;color:var(--dim)}
article>div{flex:1;min-width:0}article h3~h3{margin:12px 0 2px;font-size:12.5px}
.source{margin:0;padding:6px 0;background:var(--card);border:1px solid var(--line);border-radius:6px}
mark{display:inline-block;min-width:100%;color:inherit;background:#de4f4530}
article p{margin:6px 0 0}article p b{margin-right:4px;color:#17a398}
code{display:inline-block;margin-right:6px;padding:1px 8px;background:var(--card);border:1px solid var(--line);
border-radius:10px;font:12px/1.5 ui-monospace,monospace}
details{margin-top:10px}summary{cursor:pointer;color:var(--dim)}pre{font-size:12px;overflow-x:auto}
table{width:100%;border-collapse:collapse;font-size:13px;font-variant-numeric:tabular-nums}
th{color:var(--dim);font-size:12px;font-weight:400}th,td{padding:3px 0 3px 16px;text-align:right;white-space:nowrap}
th:first-child,td:first-child{max-width:min(420px,32vw);padding-left:0;text-align:left;overflow:hidden;
text-overflow:ellipsis}
.bars td:nth-child(2){width:100%;min-width:120px}.bars div{display:flex;height:15px;background:var(--well)}
.bars div i{background:var(--c)}
.legend{margin:0;color:var(--dim);font-size:12px;text-align:left;white-space:normal}
.legend span{display:inline-block;margin-right:14px}
.legend i{display:inline-block;width:10px;height:10px;margin-right:5px;border-radius:2px;background:var(--c)}
svg{display:block;width:100%}svg text{fill:var(--dim);font-size:11px}svg path,svg rect{fill:var(--c)}
svg line{stroke:var(--line)}svg .stroke{fill:none;stroke:var(--c);stroke-width:1.6;stroke-linejoin:round}
.end{text-anchor:end}.middle{text-anchor:middle}.well{--c:var(--well)}.heat{max-width:560px}
.plots{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(265px,100%),1fr));gap:0 20px}
.plots .wide{grid-column:1/-1}.plots h3{font-size:12.5px;font-weight:400}
.flame div{display:flex;flex-wrap:wrap;align-content:flex-start;min-width:0;outline:0;cursor:pointer}
.flame span{width:100%;height:21px;overflow:hidden;white-space:nowrap;text-overflow:ellipsis;text-indent:4px;
font-size:12px;line-height:20px;background:color-mix(in srgb,var(--c) 42%,var(--card));
box-shadow:inset -1px -1px var(--card)}
.flame span:hover{background:color-mix(in srgb,var(--c) 70%,var(--card))}
.flame div:focus-within{width:100%!important}.flame div:has(>div:focus-within)>div:not(:focus-within){display:none}
svg .open{fill:transparent;stroke:var(--ink);stroke-width:1.5;stroke-dasharray:4 3}
.legend .open,.flame .open{outline:1.5px dashed var(--ink);outline-offset:-1.5px}
.chart{display:grid;grid-template-columns:128px 150px 150px 132px 150px 1fr;gap:8px 0;min-width:1100px;
margin:10px 0;font-size:12.5px}
.box{padding:8px 10px;background:var(--well);border:1.5px solid var(--line);border-radius:8px}
.box h3{margin:0 0 4px}.box p{margin:2px 0}.box.bad{border-color:var(--c)}
.box .red{margin-top:8px;padding:3px 6px;border-radius:4px;background:var(--c);color:#fff}
.gauge{display:block;height:6px;margin-top:2px;border-radius:3px;
background:linear-gradient(90deg,var(--c) var(--full),var(--line) 0)}
.flows{align-self:center;padding:2px 8px}.flows h3{margin:4px 0 0;color:var(--dim);font-size:11px;font-weight:400}
.flow{position:relative;display:flex;flex-wrap:wrap;justify-content:space-between;margin:0 0 5px;padding:0 8px 1px;
border-bottom:2px solid var(--c);font-size:12px}
.in:before,.out:after{content:"";position:absolute;bottom:-5px;border:4px solid transparent}
.in:before{left:-7px;border-right:8px solid var(--c)}.out:after{right:-7px;border-left:8px solid var(--c)}
.beyond{display:grid;grid-template-columns:140px 1fr 1fr;grid-template-rows:auto 1fr auto;gap:8px}
.beyond>.flows{grid-area:2/1;margin-right:-8px}.beyond>.box{grid-area:2/2}.memory{grid-area:2/3;display:grid;gap:8px}
.link{grid-column:2/4}.link .flows{padding:6px 0 0}
)css";

}  // namespace strait::report::html
