-- The database of a dsh that was killed at work. Times and paths are left for the test to fill in.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE allow_rules (
    session TEXT NOT NULL,
    rule TEXT NOT NULL,
    granted_ms INTEGER NOT NULL,
    PRIMARY KEY (session, rule)
);
INSERT INTO "allow_rules" VALUES('session-de0680d8-9d60-4e5c-aad8-da6f651d154d','["dsh danger-full-access","bash",{"kind":"command","command":"echo ruled > ruled.txt","directory":"$WORKSPACE"}]',$NOW);
CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    app TEXT,
    at_ms INTEGER NOT NULL,
    entry TEXT NOT NULL
);
INSERT INTO "audit" VALUES(1,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"message","subject":"om_1984939235932b53d4aaf6eee2cf872e","place":"oc_a39cc0c16afc91be676261fb005b6376","refused":false}');
INSERT INTO "audit" VALUES(2,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"message","subject":"om_062037897e4e54a837fac89c627c0bea","place":"oc_c71b8cf3c3e731d00e08bbbca8a4aba4","refused":false}');
INSERT INTO "audit" VALUES(3,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"reject","subject":null,"place":"oc_c71b8cf3c3e731d00e08bbbca8a4aba4","refused":false}');
INSERT INTO "audit" VALUES(4,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"rejected","subject":"bash git push origin main","place":"oc_c71b8cf3c3e731d00e08bbbca8a4aba4","refused":false}');
INSERT INTO "audit" VALUES(5,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"message","subject":"om_9c3a9394cfb6b4f1e46be5b2988ecd54","place":"oc_1a9d3a2ae4ba97084c7b91795c309ced","refused":false}');
INSERT INTO "audit" VALUES(6,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"message","subject":"om_db897f05c4f2c95fae15825414cc0cb3","place":"oc_706c4682a40f81e4410f31756ed9bd92","refused":false}');
INSERT INTO "audit" VALUES(7,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"reject","subject":null,"place":"oc_706c4682a40f81e4410f31756ed9bd92","refused":false}');
INSERT INTO "audit" VALUES(8,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"rejected","subject":"bash git push origin main","place":"oc_706c4682a40f81e4410f31756ed9bd92","refused":false}');
INSERT INTO "audit" VALUES(9,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"/invite","subject":null,"place":"oc_owner","refused":false}');
INSERT INTO "audit" VALUES(10,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"make member","subject":"ou_member","place":null,"refused":false}');
INSERT INTO "audit" VALUES(11,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"/invite","subject":null,"place":"oc_group","refused":false}');
INSERT INTO "audit" VALUES(12,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"invite group","subject":"oc_group","place":null,"refused":false}');
INSERT INTO "audit" VALUES(13,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"/ws","subject":null,"place":"oc_owner","refused":false}');
INSERT INTO "audit" VALUES(14,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"/config","subject":null,"place":"oc_owner","refused":false}');
INSERT INTO "audit" VALUES(15,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"/timeout","subject":null,"place":"oc_owner","refused":false}');
INSERT INTO "audit" VALUES(16,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_stranger"},"action":"message","subject":null,"place":"oc_stranger","refused":true}');
INSERT INTO "audit" VALUES(17,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"message","subject":"om_08dd184065112415359a865d1454baeb","place":"oc_owner","refused":false}');
INSERT INTO "audit" VALUES(18,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"message","subject":"om_f94bb51ec3c0cd4537e4bb876211a899","place":"oc_owner","refused":false}');
INSERT INTO "audit" VALUES(19,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"always","subject":null,"place":"oc_owner","refused":false}');
INSERT INTO "audit" VALUES(20,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"allowed always","subject":"bash echo ruled > ruled.txt","place":"oc_owner","refused":false}');
INSERT INTO "audit" VALUES(21,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_member"},"action":"message","subject":"om_10c214ba4265207eaa41def035456901","place":"oc_group","refused":false}');
INSERT INTO "audit" VALUES(22,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"message","subject":"om_8aafe8d79d061b7a0bcc1c814220e57e","place":"oc_owner","refused":false}');
INSERT INTO "audit" VALUES(23,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_member"},"action":"message","subject":"om_56641b63a43920a9bf385a34165f2e6f","place":"oc_member","refused":false}');
INSERT INTO "audit" VALUES(24,'cli_a000000000000051',$NOW,'{"actor":{"kind":"person","id":"ou_owner"},"action":"/whoami","subject":null,"place":"oc_owner","refused":false}');
CREATE TABLE bots (
    app TEXT PRIMARY KEY,
    open_id TEXT NOT NULL,
    name TEXT NOT NULL
, checked_ms INTEGER NOT NULL DEFAULT 0);
INSERT INTO "bots" VALUES('cli_a000000000000051','ou_bot','DSH Agent',$NOW);
CREATE TABLE brands (
    app TEXT PRIMARY KEY,
    brand TEXT NOT NULL
);
CREATE TABLE calls (
    app TEXT NOT NULL,
    day TEXT NOT NULL,
    calls INTEGER NOT NULL,
    PRIMARY KEY (app, day)
);
INSERT INTO "calls" VALUES('cli_a000000000000051','$TODAY',76);
CREATE TABLE changes (
    app TEXT NOT NULL,
    id TEXT NOT NULL,
    place TEXT NOT NULL,
    record TEXT NOT NULL,
    created_ms INTEGER NOT NULL,
    PRIMARY KEY (app, id)
);
INSERT INTO "changes" VALUES('cli_a000000000000051','5c20a77aa5e243b294b6bb42a955b420','oc_a39cc0c16afc91be676261fb005b6376','{"id":"5c20a77aa5e243b294b6bb42a955b420","location":{"top":"$WORKSPACE","directory":"$WORKSPACE"},"before":"d634b692157a2b77ef3a828f0934402867a21d6c","after":"7cf3615eb52e21bc337742da59b6791ecfbbe33e","speakers":["ou_owner"],"doubt":null}',$NOW);
INSERT INTO "changes" VALUES('cli_a000000000000051','1f147fac5af3404faf55f81db8fe3d58','oc_1a9d3a2ae4ba97084c7b91795c309ced','{"id":"1f147fac5af3404faf55f81db8fe3d58","location":{"top":"$WORKSPACE","directory":"$WORKSPACE"},"before":"af6d4623334b1fad5bd9970775888bbb2d9b6293","after":"4af3fa49bb6167d6788ca604839becd32c83f748","speakers":["ou_owner"],"doubt":null}',$NOW);
INSERT INTO "changes" VALUES('cli_a000000000000051','43cc69b21e924658af6b2ee8a9d96e53','oc_owner','{"id":"43cc69b21e924658af6b2ee8a9d96e53","location":{"top":"$WORKSPACE","directory":"$WORKSPACE"},"before":"f833a15aad8d8662d9aa7f35679c8450ec77da3a","after":"1a1b0318bd01ffb3d9d00fb296e2171231cb8cde","speakers":["ou_owner"],"doubt":null}',$NOW);
INSERT INTO "changes" VALUES('cli_a000000000000051','d4a3a2d9204a4ff3ad6df87a408267cb','oc_group','{"id":"d4a3a2d9204a4ff3ad6df87a408267cb","location":{"top":"$WORKSPACE","directory":"$WORKSPACE"},"before":"0ce7753aa98ab08bbe103ca8f3d2b1805b020243","after":null,"speakers":[],"doubt":null}',$NOW);
CREATE TABLE continued_cards (
    app TEXT NOT NULL,
    turn_message TEXT NOT NULL,
    -- JSON: the card's id, or null for a card that was sent whole.
    entity TEXT NOT NULL,
    card TEXT NOT NULL,
    created_ms INTEGER NOT NULL,
    PRIMARY KEY (app, turn_message)
);
CREATE TABLE conversations (
    app TEXT NOT NULL,
    place TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (app, place)
);
INSERT INTO "conversations" VALUES('cli_a000000000000051','oc_a39cc0c16afc91be676261fb005b6376','{"origin":{"place":{"chat":"oc_a39cc0c16afc91be676261fb005b6376","thread":null,"direct":true},"message":"om_1984939235932b53d4aaf6eee2cf872e","sender":"ou_owner","thread_root":null},"active_ms":$NOW,"session":{"id":"session-0a2fb10e-ef35-48e3-bdb5-60595ab19d16","cwd":"$WORKSPACE"},"joined_by":null,"parked":[],"workspace":null,"model":null,"pace":null,"idle_limit":null}');
INSERT INTO "conversations" VALUES('cli_a000000000000051','oc_c71b8cf3c3e731d00e08bbbca8a4aba4','{"origin":{"place":{"chat":"oc_c71b8cf3c3e731d00e08bbbca8a4aba4","thread":null,"direct":true},"message":"om_062037897e4e54a837fac89c627c0bea","sender":"ou_owner","thread_root":null},"active_ms":$NOW,"session":{"id":"session-c028cc75-8b8b-4993-8dca-2d920e293ca6","cwd":"$WORKSPACE"},"joined_by":null,"parked":[],"workspace":null,"model":null,"pace":null,"idle_limit":null}');
INSERT INTO "conversations" VALUES('cli_a000000000000051','oc_1a9d3a2ae4ba97084c7b91795c309ced','{"origin":{"place":{"chat":"oc_1a9d3a2ae4ba97084c7b91795c309ced","thread":null,"direct":true},"message":"om_9c3a9394cfb6b4f1e46be5b2988ecd54","sender":"ou_owner","thread_root":null},"active_ms":$NOW,"session":{"id":"session-11a373ec-e3b7-4fde-a908-b65e3df75668","cwd":"$WORKSPACE"},"joined_by":null,"parked":[],"workspace":null,"model":null,"pace":null,"idle_limit":null}');
INSERT INTO "conversations" VALUES('cli_a000000000000051','oc_706c4682a40f81e4410f31756ed9bd92','{"origin":{"place":{"chat":"oc_706c4682a40f81e4410f31756ed9bd92","thread":null,"direct":true},"message":"om_db897f05c4f2c95fae15825414cc0cb3","sender":"ou_owner","thread_root":null},"active_ms":$NOW,"session":{"id":"session-68098563-3c89-4e43-8869-46ff9bd5bd86","cwd":"$WORKSPACE"},"joined_by":null,"parked":[],"workspace":null,"model":null,"pace":null,"idle_limit":null}');
INSERT INTO "conversations" VALUES('cli_a000000000000051','oc_group','{"origin":{"place":{"chat":"oc_group","thread":null,"direct":false},"message":"om_10c214ba4265207eaa41def035456901","sender":"ou_member","thread_root":null},"active_ms":$NOW,"session":{"id":"session-c1502daa-4350-4717-ae09-25b76b3514e7","cwd":"$WORKSPACE"},"joined_by":null,"parked":[],"workspace":null,"model":null,"pace":null,"idle_limit":null}');
INSERT INTO "conversations" VALUES('cli_a000000000000051','oc_owner','{"origin":{"place":{"chat":"oc_owner","thread":null,"direct":true},"message":"om_8aafe8d79d061b7a0bcc1c814220e57e","sender":"ou_owner","thread_root":null},"active_ms":$NOW,"session":{"id":"session-de0680d8-9d60-4e5c-aad8-da6f651d154d","cwd":"$WORKSPACE"},"joined_by":null,"parked":[],"workspace":null,"model":null,"pace":"smooth","idle_limit":{"secs":900,"nanos":0}}');
INSERT INTO "conversations" VALUES('cli_a000000000000051','oc_member','{"origin":{"place":{"chat":"oc_member","thread":null,"direct":true},"message":"om_56641b63a43920a9bf385a34165f2e6f","sender":"ou_member","thread_root":null},"active_ms":$NOW,"session":{"id":"session-06f22603-7da9-4c7d-bead-64cc2af3bb77","cwd":"$WORKSPACE"},"joined_by":null,"parked":[],"workspace":null,"model":null,"pace":null,"idle_limit":null}');
CREATE TABLE decision_cards (
    app TEXT NOT NULL,
    notice TEXT NOT NULL,
    closed TEXT NOT NULL,
    PRIMARY KEY (app, notice)
);
INSERT INTO "decision_cards" VALUES('cli_a000000000000051','decision:d926cf47fe5644d6b3a3bcf93d7f7050','{"title":["Muted",{"en":"Allow bash?","zh":"是否允许 bash？"}],"mentions":[],"blocks":[{"Line":{"en":"Members need approval for this tool.","zh":"成员使用此工具需要批准。"}},{"Line":{"en":"Command","zh":"命令"}},{"Literal":"echo waiting"},{"Line":{"en":"Directory","zh":"目录"}},{"Literal":"$WORKSPACE"},{"Line":{"en":"Expired: the work that asked has ended.","zh":"已失效：发起请求的任务已结束。"}}]}');
CREATE TABLE delegations (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    -- The first run in the same opencode session.
    thread TEXT NOT NULL,
    -- What a follow-up continues. It is the same for all runs of a thread.
    session TEXT NOT NULL,
    record TEXT NOT NULL
) STRICT;
INSERT INTO "delegations" VALUES(1,'31d1b44f-6f87-4f44-8d49-5ec25b328a26','31d1b44f-6f87-4f44-8d49-5ec25b328a26','{"id":"ses_d28479b22ffe6LvKJPYhoWezt3","spent":0.0}','{"id":"31d1b44f-6f87-4f44-8d49-5ec25b328a26","continues":null,"parent":"session-de0680d8-9d60-4e5c-aad8-da6f651d154d","task":"Say hello from the stored run","directory":"$WORKSPACE","session":"ses_d28479b22ffe6LvKJPYhoWezt3","model":"scripted/main","startedMs":$NOW,"toolCalls":0,"durationMs":7548,"usage":{"inputTokens":1120,"cachedTokens":0,"outputTokens":1},"cost":0.0,"outcome":"completed","failure":null}');
CREATE TABLE downloads (
    path TEXT PRIMARY KEY,
    saved_ms INTEGER NOT NULL
);
CREATE TABLE groups (
    app TEXT NOT NULL,
    id TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (app, id)
);
INSERT INTO "groups" VALUES('cli_a000000000000051','oc_group','{"name":"Team","invited":true,"left":false,"changedMs":$NOW}');
CREATE TABLE held (
    app TEXT NOT NULL,
    id TEXT NOT NULL,
    message TEXT NOT NULL,
    question TEXT,
    UNIQUE (app, id)
);
CREATE TABLE histories (
    app TEXT NOT NULL,
    id TEXT NOT NULL,
    location TEXT NOT NULL,
    PRIMARY KEY (app, id)
);
INSERT INTO "histories" VALUES('cli_a000000000000051','11bf4857bd674c6db82ceb881950edc5','{"top":"$WORKSPACE","directory":"$WORKSPACE"}');
CREATE TABLE inbox (
    app TEXT NOT NULL,
    id TEXT NOT NULL,
    message TEXT,
    received_ms INTEGER NOT NULL, late INTEGER NOT NULL DEFAULT 0,
    UNIQUE (app, id)
);
INSERT INTO "inbox" VALUES('cli_a000000000000051','om_1984939235932b53d4aaf6eee2cf872e',NULL,$NOW,0);
INSERT INTO "inbox" VALUES('cli_a000000000000051','om_062037897e4e54a837fac89c627c0bea',NULL,$NOW,0);
INSERT INTO "inbox" VALUES('cli_a000000000000051','om_9c3a9394cfb6b4f1e46be5b2988ecd54',NULL,$NOW,0);
INSERT INTO "inbox" VALUES('cli_a000000000000051','om_db897f05c4f2c95fae15825414cc0cb3',NULL,$NOW,0);
INSERT INTO "inbox" VALUES('cli_a000000000000051','om_72d98f50f39cfda6e1016dd7716ba35f',NULL,$NOW,0);
INSERT INTO "inbox" VALUES('cli_a000000000000051','om_64fee36cf4c8e7e5834cc5934396db5f',NULL,$NOW,0);
INSERT INTO "inbox" VALUES('cli_a000000000000051','om_78c5cdf7f33f4af8a4e90300e678ee5e',NULL,$NOW,0);
INSERT INTO "inbox" VALUES('cli_a000000000000051','om_5efe74e8c702eeeede4db51233475208',NULL,$NOW,0);
INSERT INTO "inbox" VALUES('cli_a000000000000051','om_49703c62ee52bfeee9d7841d20f6d6bd',NULL,$NOW,0);
INSERT INTO "inbox" VALUES('cli_a000000000000051','om_867ce4c868c44bf7f9c27d6dc59dbb41',NULL,$NOW,0);
INSERT INTO "inbox" VALUES('cli_a000000000000051','om_08dd184065112415359a865d1454baeb',NULL,$NOW,0);
INSERT INTO "inbox" VALUES('cli_a000000000000051','om_f94bb51ec3c0cd4537e4bb876211a899',NULL,$NOW,0);
INSERT INTO "inbox" VALUES('cli_a000000000000051','om_10c214ba4265207eaa41def035456901',NULL,$NOW,0);
INSERT INTO "inbox" VALUES('cli_a000000000000051','om_8aafe8d79d061b7a0bcc1c814220e57e',NULL,$NOW,0);
INSERT INTO "inbox" VALUES('cli_a000000000000051','om_56641b63a43920a9bf385a34165f2e6f',NULL,$NOW,0);
INSERT INTO "inbox" VALUES('cli_a000000000000051','om_db7ff9957368babc29d02cb9fadcaba2','{"id":"om_db7ff9957368babc29d02cb9fadcaba2","chat":"oc_member","direct":true,"thread":null,"root":null,"parent":null,"sender":"ou_member","from_bot":false,"created_ms":$NOW,"kind":"text","content":"{\"text\":\"the queued question\"}","mentions":[]}',$NOW,0);
INSERT INTO "inbox" VALUES('cli_a000000000000051','om_d48f566d54def85a6e4f33b1a9c4c8e3',NULL,$NOW,0);
CREATE TABLE links (
    app TEXT PRIMARY KEY,
    heard_ms INTEGER NOT NULL
);
INSERT INTO "links" VALUES('cli_a000000000000051',$NOW);
CREATE TABLE news (
    app TEXT NOT NULL,
    session TEXT NOT NULL,
    words TEXT NOT NULL
);
CREATE TABLE notices (
    app TEXT NOT NULL,
    id TEXT NOT NULL,
    address TEXT NOT NULL,
    card TEXT NOT NULL,
    plain TEXT NOT NULL,
    revision INTEGER NOT NULL DEFAULT 1,
    delivered_revision INTEGER NOT NULL DEFAULT 0,
    message_id TEXT,
    created_ms INTEGER NOT NULL,
    UNIQUE (app, id)
);
INSERT INTO "notices" VALUES('cli_a000000000000051','decision:f13d86a4faf248f6b30009af55aa4af2','{"lane":"oc_c71b8cf3c3e731d00e08bbbca8a4aba4","targets":[{"Chat":"oc_c71b8cf3c3e731d00e08bbbca8a4aba4"}]}','null','',2,2,'om_0ef693bbea1113fa759b25095c26236f',$NOW);
INSERT INTO "notices" VALUES('cli_a000000000000051','decision:bcb2258a5aef4c28925e0d1a487633aa','{"lane":"oc_706c4682a40f81e4410f31756ed9bd92","targets":[{"Chat":"oc_706c4682a40f81e4410f31756ed9bd92"}]}','null','',2,2,'om_b22a0f9443e82782862c5928ca279829',$NOW);
INSERT INTO "notices" VALUES('cli_a000000000000051','command:om_72d98f50f39cfda6e1016dd7716ba35f','{"lane":"oc_owner","targets":[{"Reply":{"to":"om_72d98f50f39cfda6e1016dd7716ba35f","chat":"oc_owner","in_thread":false}},{"Chat":"oc_owner"}]}','null','',1,1,'om_974c94159ff1b0221591a483848d51ad',$NOW);
INSERT INTO "notices" VALUES('cli_a000000000000051','command:om_64fee36cf4c8e7e5834cc5934396db5f','{"lane":"oc_group","targets":[{"Reply":{"to":"om_64fee36cf4c8e7e5834cc5934396db5f","chat":"oc_group","in_thread":false}},{"Chat":"oc_group"}]}','null','',1,1,'om_47a7bdd71a13eb7c1b79bbcfbe284e1c',$NOW);
INSERT INTO "notices" VALUES('cli_a000000000000051','command:om_78c5cdf7f33f4af8a4e90300e678ee5e','{"lane":"oc_owner","targets":[{"Reply":{"to":"om_78c5cdf7f33f4af8a4e90300e678ee5e","chat":"oc_owner","in_thread":false}},{"Chat":"oc_owner"}]}','null','',1,1,'om_a0d5a82b6d87eea5e579247e27334b95',$NOW);
INSERT INTO "notices" VALUES('cli_a000000000000051','command:om_5efe74e8c702eeeede4db51233475208','{"lane":"oc_owner","targets":[{"Reply":{"to":"om_5efe74e8c702eeeede4db51233475208","chat":"oc_owner","in_thread":false}},{"Chat":"oc_owner"}]}','null','',1,1,'om_21beb549e8ea886a1e25563df7cdf719',$NOW);
INSERT INTO "notices" VALUES('cli_a000000000000051','command:om_49703c62ee52bfeee9d7841d20f6d6bd','{"lane":"oc_owner","targets":[{"Reply":{"to":"om_49703c62ee52bfeee9d7841d20f6d6bd","chat":"oc_owner","in_thread":false}},{"Chat":"oc_owner"}]}','null','',1,1,'om_5fc469106969573702244e34d3c3d5a8',$NOW);
INSERT INTO "notices" VALUES('cli_a000000000000051','access-told:ou_stranger:$NOW','{"lane":"ou_stranger","targets":[{"User":"ou_stranger"}]}','null','',1,1,'om_b248c95c34060826cc10ae609285a717',$NOW);
INSERT INTO "notices" VALUES('cli_a000000000000051','access-request:ou_stranger:$NOW','{"lane":"ou_owner","targets":[{"User":"ou_owner"}]}','null','',1,1,'om_917eb4a536b67d4617113b17d3e9b685',$NOW);
INSERT INTO "notices" VALUES('cli_a000000000000051','decision:d7d5dca19d0b448b841c36fd599ba267','{"lane":"oc_owner","targets":[{"Chat":"oc_owner"}]}','null','',2,2,'om_cce56fa4999804b9018bc9eac4ae6e38',$NOW);
INSERT INTO "notices" VALUES('cli_a000000000000051','decision:d926cf47fe5644d6b3a3bcf93d7f7050','{"lane":"oc_group","targets":[{"Chat":"oc_group"}]}','null','',1,1,'om_216659e14ec59710401b6b0960199f95',$NOW);
INSERT INTO "notices" VALUES('cli_a000000000000051','receipt:om_db7ff9957368babc29d02cb9fadcaba2','{"lane":"oc_member","targets":[{"Reply":{"to":"om_db7ff9957368babc29d02cb9fadcaba2","chat":"oc_member","in_thread":false}},{"Chat":"oc_member"}]}','null','',1,1,'om_8667e42466e650c4514d35e20829c2cf',$NOW);
INSERT INTO "notices" VALUES('cli_a000000000000051','command:om_d48f566d54def85a6e4f33b1a9c4c8e3','{"lane":"oc_owner","targets":[{"Reply":{"to":"om_d48f566d54def85a6e4f33b1a9c4c8e3","chat":"oc_owner","in_thread":false}},{"Chat":"oc_owner"}]}','{"schema":"2.0","config":{"update_multi":true,"summary":{"content":"Role here: Owner","i18n_content":{"zh_cn":"当前角色：所有者"}}},"body":{"elements":[{"content":"<font color=''grey''>Role here</font> Owner\n<font color=''grey''>Your id</font> ou_owner\n<font color=''grey''>This chat</font> oc_owner","i18n_content":{"zh_cn":"<font color=''grey''>当前角色</font> 所有者\n<font color=''grey''>你的 ID</font> ou_owner\n<font color=''grey''>当前聊天</font> oc_owner"},"tag":"markdown"},{"content":"<font color=''grey''>Your turns use tools as the session''s permission preset allows. You can approve requests and change access.</font>","i18n_content":{"zh_cn":"<font color=''grey''>你发起的任务按会话的权限预设使用工具。你可以审批请求、更改权限。</font>"},"tag":"markdown","text_size":"notation"}]}}','Role here: Owner
当前角色：所有者
Your id: ou_owner
你的 ID：ou_owner
This chat: oc_owner
当前聊天：oc_owner
Your turns use tools as the session''s permission preset allows. You can approve requests and change access.
你发起的任务按会话的权限预设使用工具。你可以审批请求、更改权限。',1,0,NULL,$NOW);
CREATE TABLE people (
    app TEXT NOT NULL,
    id TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (app, id)
);
INSERT INTO "people" VALUES('cli_a000000000000051','ou_member','{"name":"Member","standing":"member","sinceMs":$NOW}');
INSERT INTO "people" VALUES('cli_a000000000000051','ou_stranger','{"name":"Stranger","standing":"asking","sinceMs":$NOW}');
CREATE TABLE places (
    app TEXT NOT NULL,
    place TEXT NOT NULL,
    active_ms INTEGER NOT NULL,
    gap_ms INTEGER,
    gaps INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (app, place)
);
INSERT INTO "places" VALUES('cli_a000000000000051','{"chat":"oc_a39cc0c16afc91be676261fb005b6376","thread":null,"direct":true}',$NOW,NULL,0);
INSERT INTO "places" VALUES('cli_a000000000000051','{"chat":"oc_c71b8cf3c3e731d00e08bbbca8a4aba4","thread":null,"direct":true}',$NOW,NULL,0);
INSERT INTO "places" VALUES('cli_a000000000000051','{"chat":"oc_1a9d3a2ae4ba97084c7b91795c309ced","thread":null,"direct":true}',$NOW,NULL,0);
INSERT INTO "places" VALUES('cli_a000000000000051','{"chat":"oc_706c4682a40f81e4410f31756ed9bd92","thread":null,"direct":true}',$NOW,NULL,0);
INSERT INTO "places" VALUES('cli_a000000000000051','{"chat":"oc_owner","thread":null,"direct":true}',$NOW,NULL,0);
INSERT INTO "places" VALUES('cli_a000000000000051','{"chat":"oc_group","thread":null,"direct":false}',$NOW,NULL,0);
INSERT INTO "places" VALUES('cli_a000000000000051','{"chat":"oc_member","thread":null,"direct":true}',$NOW,NULL,0);
CREATE TABLE replies (
    id TEXT PRIMARY KEY,
    app TEXT NOT NULL,
    head TEXT NOT NULL,
    view TEXT NOT NULL,
    sheets TEXT NOT NULL
);
INSERT INTO "replies" VALUES('d4a3a2d9204a4ff3ad6df87a408267cb','cli_a000000000000051','{"id":"d4a3a2d9204a4ff3ad6df87a408267cb","origin":{"place":{"chat":"oc_group","thread":null,"direct":false},"message":"om_10c214ba4265207eaa41def035456901","sender":"ou_member","thread_root":null},"message":"om_10c214ba4265207eaa41def035456901","asker":"ou_member","workspace":"$WORKSPACE","dsh_home":"$DSH_HOME"}','{"activity":"Thinking","tools":[{"id":"call_23_0","name":"bash","subject":"echo waiting","state":"Running","progress":{"en":"Waiting for an admin''s approval…","zh":"等待管理员批准…"}}],"todos":[],"answer":"","images":{},"notes":[],"buttons":[{"label":{"en":"Stop","zh":"停止"},"style":"danger","value":{"action":"stop","place":{"chat":"oc_group","thread":null,"direct":false},"argument":"d4a3a2d9204a4ff3ad6df87a408267cb"}}],"ending":null}','{"all":[{"card":{"id":"7000000000000000016","message":"om_7f789da62c06509183eba6a4e87ddb6c","sequence":1},"seal":null}],"fallback":{"form":"Card","audit":"Passed","halvings":0,"flat_tables":false,"no_images":false},"since_ms":$NOW,"retired":[],"arrived":null}');
INSERT INTO "replies" VALUES('0c9075e015d441139ab2ddf045034b9c','cli_a000000000000051','{"id":"0c9075e015d441139ab2ddf045034b9c","origin":{"place":{"chat":"oc_owner","thread":null,"direct":true},"message":"om_8aafe8d79d061b7a0bcc1c814220e57e","sender":"ou_owner","thread_root":null},"message":"om_8aafe8d79d061b7a0bcc1c814220e57e","asker":"ou_owner","workspace":"$WORKSPACE","dsh_home":"$DSH_HOME"}','{"activity":"Writing","tools":[],"todos":[],"answer":"The stored answer.","images":{},"notes":[],"buttons":[],"ending":{"outcome":"Done","explanation":null,"model":"deepseek-v4-flash","elapsed":{"secs":0,"nanos":221163601},"tokens_in":1367,"tokens_out":3}}','{"all":[{"card":{"id":"7000000000000000018","message":"om_9790a5fce5250350602a8d737b56d341","sequence":1},"seal":null}],"fallback":{"form":"Card","audit":"Passed","halvings":0,"flat_tables":false,"no_images":false},"since_ms":$NOW,"retired":[],"arrived":null}');
INSERT INTO "replies" VALUES('96936bbff6ce4912a6b2e1f734ae3eb4','cli_a000000000000051','{"id":"96936bbff6ce4912a6b2e1f734ae3eb4","origin":{"place":{"chat":"oc_member","thread":null,"direct":true},"message":"om_56641b63a43920a9bf385a34165f2e6f","sender":"ou_member","thread_root":null},"message":"om_56641b63a43920a9bf385a34165f2e6f","asker":"ou_member","workspace":"$WORKSPACE","dsh_home":"$DSH_HOME"}','{"activity":"Writing","tools":[],"todos":[],"answer":"Half of it.","images":{},"notes":[],"buttons":[{"label":{"en":"Stop","zh":"停止"},"style":"danger","value":{"action":"stop","place":{"chat":"oc_member","thread":null,"direct":true},"argument":"96936bbff6ce4912a6b2e1f734ae3eb4"}}],"ending":null}','{"all":[{"card":{"id":"7000000000000000019","message":"om_b613e62e00eea4cfbb46be419ae1f212","sequence":1},"seal":null}],"fallback":{"form":"Card","audit":"Passed","halvings":0,"flat_tables":false,"no_images":false},"since_ms":$NOW,"retired":[],"arrived":null}');
CREATE TABLE session_catalog (
    app TEXT NOT NULL,
    id TEXT NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (app, id)
);
INSERT INTO "session_catalog" VALUES('cli_a000000000000051','session-0a2fb10e-ef35-48e3-bdb5-60595ab19d16','{"id":"session-0a2fb10e-ef35-48e3-bdb5-60595ab19d16","cwd":"$WORKSPACE","active_ms":$NOW,"title":"Scripted session","model":{"provider":"deepseek-official","model":"deepseek-v4-flash"},"place":{"chat":"oc_a39cc0c16afc91be676261fb005b6376","thread":null,"direct":true}}');
INSERT INTO "session_catalog" VALUES('cli_a000000000000051','session-c028cc75-8b8b-4993-8dca-2d920e293ca6','{"id":"session-c028cc75-8b8b-4993-8dca-2d920e293ca6","cwd":"$WORKSPACE","active_ms":$NOW,"title":"Scripted session","model":{"provider":"deepseek-official","model":"deepseek-v4-flash"},"place":{"chat":"oc_c71b8cf3c3e731d00e08bbbca8a4aba4","thread":null,"direct":true}}');
INSERT INTO "session_catalog" VALUES('cli_a000000000000051','session-11a373ec-e3b7-4fde-a908-b65e3df75668','{"id":"session-11a373ec-e3b7-4fde-a908-b65e3df75668","cwd":"$WORKSPACE","active_ms":$NOW,"title":"Scripted session","model":{"provider":"deepseek-official","model":"deepseek-v4-flash"},"place":{"chat":"oc_1a9d3a2ae4ba97084c7b91795c309ced","thread":null,"direct":true}}');
INSERT INTO "session_catalog" VALUES('cli_a000000000000051','session-68098563-3c89-4e43-8869-46ff9bd5bd86','{"id":"session-68098563-3c89-4e43-8869-46ff9bd5bd86","cwd":"$WORKSPACE","active_ms":$NOW,"title":"Scripted session","model":{"provider":"deepseek-official","model":"deepseek-v4-flash"},"place":{"chat":"oc_706c4682a40f81e4410f31756ed9bd92","thread":null,"direct":true}}');
INSERT INTO "session_catalog" VALUES('cli_a000000000000051','session-c1502daa-4350-4717-ae09-25b76b3514e7','{"id":"session-c1502daa-4350-4717-ae09-25b76b3514e7","cwd":"$WORKSPACE","active_ms":$NOW,"title":"Scripted session","model":{"provider":"deepseek-official","model":"deepseek-v4-flash"},"place":{"chat":"oc_group","thread":null,"direct":false}}');
INSERT INTO "session_catalog" VALUES('cli_a000000000000051','session-06f22603-7da9-4c7d-bead-64cc2af3bb77','{"id":"session-06f22603-7da9-4c7d-bead-64cc2af3bb77","cwd":"$WORKSPACE","active_ms":$NOW,"title":"Scripted session","model":{"provider":"deepseek-official","model":"deepseek-v4-flash"},"place":{"chat":"oc_member","thread":null,"direct":true}}');
INSERT INTO "session_catalog" VALUES('cli_a000000000000051','session-de0680d8-9d60-4e5c-aad8-da6f651d154d','{"id":"session-de0680d8-9d60-4e5c-aad8-da6f651d154d","cwd":"$WORKSPACE","active_ms":$NOW,"title":"Scripted session","model":{"provider":"deepseek-official","model":"deepseek-v4-flash"},"place":{"chat":"oc_owner","thread":null,"direct":true}}');
CREATE TABLE speakers (
    work TEXT PRIMARY KEY,
    speakers TEXT NOT NULL,
    expires_ms INTEGER
);
INSERT INTO "speakers" VALUES('{"kind":"tools","id":"session-0a2fb10e-ef35-48e3-bdb5-60595ab19d16"}','[{"person":"ou_owner","place":{"chat":"oc_a39cc0c16afc91be676261fb005b6376","thread":null,"direct":true}}]',NULL);
INSERT INTO "speakers" VALUES('{"kind":"tools","id":"session-c028cc75-8b8b-4993-8dca-2d920e293ca6"}','[{"person":"ou_owner","place":{"chat":"oc_c71b8cf3c3e731d00e08bbbca8a4aba4","thread":null,"direct":true}}]',NULL);
INSERT INTO "speakers" VALUES('{"kind":"tools","id":"session-11a373ec-e3b7-4fde-a908-b65e3df75668"}','[{"person":"ou_owner","place":{"chat":"oc_1a9d3a2ae4ba97084c7b91795c309ced","thread":null,"direct":true}}]',NULL);
INSERT INTO "speakers" VALUES('{"kind":"tools","id":"session-68098563-3c89-4e43-8869-46ff9bd5bd86"}','[{"person":"ou_owner","place":{"chat":"oc_706c4682a40f81e4410f31756ed9bd92","thread":null,"direct":true}}]',NULL);
INSERT INTO "speakers" VALUES('{"kind":"tools","id":"session-de0680d8-9d60-4e5c-aad8-da6f651d154d"}','[{"person":"ou_owner","place":{"chat":"oc_owner","thread":null,"direct":true}}]',NULL);
INSERT INTO "speakers" VALUES('{"kind":"subagent","id":"31d1b44f-6f87-4f44-8d49-5ec25b328a26"}','[{"person":"ou_owner","place":{"chat":"oc_owner","thread":null,"direct":true}}]',$NOW);
CREATE TABLE workspaces (
    app TEXT NOT NULL,
    name TEXT NOT NULL,
    path TEXT NOT NULL,
    PRIMARY KEY (app, name)
);
INSERT INTO "workspaces" VALUES('cli_a000000000000051','greeter','"$WORKSPACE"');
CREATE TABLE worktrees (
    app TEXT NOT NULL,
    top TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (app, top)
);
CREATE INDEX inbox_open ON inbox (app) WHERE message IS NOT NULL;
CREATE INDEX notices_pending ON notices (app) WHERE delivered_revision < revision;
CREATE INDEX changes_by_place ON changes (app, place);
COMMIT;
