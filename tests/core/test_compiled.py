from moocrec_spark.core.compiled import compiled


def test_a_kernel_with_nowhere_to_keep_its_machine_code_still_runs():
    made = {}
    exec(compile("def double(x): return 2 * x", "/no/such/folder/kernel.py", "exec"), made)
    assert compiled()(made["double"])(4) == 8
